# From the project's root: docker build -f deploy/Dockerfile -t berth .
FROM debian:12-slim AS build
RUN apt-get update && apt-get install -y --no-install-recommends make
WORKDIR /berth
COPY . .
RUN make deb

FROM debian:12-slim
COPY --from=build /berth/build/berth_*.deb /tmp/
# Under the name kube-scheduler the program is `berth serve`, so a static pod needs only its image changed.
RUN apt-get update && apt-get install -y /tmp/berth_*.deb && rm -rf /tmp/*.deb /var/lib/apt/lists/* \
    && ln -s /usr/bin/berth /usr/local/bin/kube-scheduler
# Root, as kube-scheduler's image is: kubeadm's scheduler.conf is readable by no one else. The chart runs it as nobody.
ENTRYPOINT ["berth"]
