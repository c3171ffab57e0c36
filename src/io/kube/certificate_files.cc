#include "io/kube/certificate_files.h"

#include "io/files/byte_stream.h"

namespace berth {

Result<Certificates> CertificateFiles::operator()() const {
  Certificates read;
  for (const auto& [path, text] : {std::pair(&authority, &read.authority), std::pair(&certificate, &read.certificate),
                                   std::pair(&key, &read.key)}) {
    if (path->empty()) {
      continue;
    }
    Result<std::string> content = read_file(*path);
    BERTH_TRY(content);
    if (content->empty()) {
      return fail("{}: the file is empty", *path);
    }
    *text = std::move(*content);
  }
  return read;
}

}  // namespace berth
