#pragma once

#include <string>

#include "io/kube/api_client.h"

namespace berth::webhook {

/// Keeps the webhook's certificate in a Secret that all its replicas share, making one if that is empty, and has the
/// API server trust it. So no manifest holds a key, and a chart renders the same each time.
class CertificateKeeper {
 public:
  /// The Secret has the name of the webhook's Service. Both webhook configurations have the name `configuration`.
  CertificateKeeper(const ClusterAccess& access, std::string namespace_name, std::string secret,
                    std::string configuration);

  /// The certificate that the Secret has, once it has one.
  Result<Certificates> reconcile();

 private:
  Result<> read_or_fill_secret();
  Result<> publish_authority(std::string_view resource);

  ApiClient client_;
  std::string namespace_name_;
  std::string secret_;
  std::string configuration_;
  std::string secret_uid_;
  Certificates current_;  ///< With the authority that signed it.
};

}  // namespace berth::webhook
