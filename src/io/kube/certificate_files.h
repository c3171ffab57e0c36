#pragma once

#include <string>

#include "io/http/certificates.h"

namespace berth {

/// The paths of PEM files. An empty path gives an empty part.
struct CertificateFiles {
  std::string authority;
  std::string certificate;
  std::string key;

  /// Reads them. This makes it a CertificateSource.
  Result<Certificates> operator()() const;
};

}  // namespace berth
