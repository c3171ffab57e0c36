apiVersion: v2
name: berth
description: berth as a second scheduler, for pods that name it in schedulerName
version: 0.1.0
appVersion: 0.1.0
# The -0 lets in the versions of EKS and GKE, which have a suffix.
kubeVersion: ">=1.32.0-0"
