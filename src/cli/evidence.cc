#include "cli/evidence.h"

#include <absl/strings/escaping.h>

#include <algorithm>

#include "apps/trust/bundle.h"
#include "apps/trust/package_list.h"
#include "base/text.h"
#include "io/files/documents.h"
#include "plugins/trust/signature.h"

namespace berth::cli {
namespace {

template <typename T>
Result<T> read_with(const std::string& path, T (*decode)(const api::Field&)) {
  if (path.empty()) {
    return T();
  }
  const Result<api::Document> document = read_document(path);
  BERTH_TRY(document);
  api::DecodeContext reading{.document = *document};
  T decoded = decode(reading.object());
  if (reading.error) {
    return fail("{}:{}: {}", path, reading.error->line, reading.error->to_string());
  }
  return decoded;
}

Result<trust::PackageList> read_inventory(const std::string& path, trust::PackageList (*decode)(const api::Field&),
                                          const api::ImageReference& image, std::vector<std::string>& warnings) {
  Result<trust::PackageList> inventory = read_with(path, decode);
  if (inventory && !inventory->caveat.empty()) {
    warnings.push_back(fmt::format("{}: {}", path, inventory->caveat));
  }
  if (!inventory || path.empty() || inventory->digests.contains(image.digest)) {
    return inventory;
  }
  const std::string flaw = inventory->digests.empty() ? "it names no image's digest"
                                                      : "it is about another image, " + *inventory->digests.begin();
  return fail("{}: {}; make it from {}@{}, with no tag", path, flaw, image.repository, image.digest);
}

Result<> add_certificates(const std::string& path, api::Signature& signature) {
  const Result<std::string> text = path.empty() ? "" : read_file(path);
  BERTH_TRY(text);
  const std::string found = trust::certificates_in(trust::as_pem(*text));
  signature.certificates += found;
  return found.empty() && !path.empty() ? fail("{}: expected a certificate in PEM", path) : Result<>();
}

Result<api::Signature> read_signature(const TrustOptions& options) {
  Result<api::Signature> signature = read_with(options.bundle, trust::read_bundle);
  BERTH_TRY(signature);
  if (!options.signature.empty()) {
    const Result<std::string> text = read_file(options.signature);
    BERTH_TRY(text);
    if (!absl::Base64Unescape(std::string(trimmed(*text)), &signature->value) || signature->value.empty()) {
      return fail("{}: expected a signature in base64, as from cosign's --output-signature", options.signature);
    }
  }
  if (signature->payload.empty() == options.payload.empty()) {
    return options.payload.empty() ? fail("the signature needs --payload, the file that was signed")
                                   : fail("{}: it holds its own payload, so leave --payload out", options.bundle);
  }
  if (!options.payload.empty()) {
    const Result<std::string> payload = read_file(options.payload);
    BERTH_TRY(payload);
    signature->payload = *payload;
  }
  const std::string bundled = trust::certificates_in(std::exchange(signature->certificates, ""));
  BERTH_TRY(add_certificates(options.certificate, *signature));
  signature->certificates += bundled;
  BERTH_TRY(add_certificates(options.chain, *signature));
  if (signature->certificates.empty()) {
    return fail("the signature needs --certificate, the signer's: a bare key leads to no root CA");
  }
  return signature;
}

Result<> check_subject(const api::Signature& signature, const std::string& digest, const std::string& path) {
  const Result<std::vector<std::string>> subjects = trust::subjects_of(signature);
  if (!subjects) {
    return fail("{}: {}", path, subjects.error().message);
  }
  if (std::ranges::count(*subjects, digest) == 0) {
    return fail("{}: it is about another image, {:.80}", path,
                subjects->empty() ? "with no digest" : subjects->front());
  }
  return {};
}

}  // namespace

Result<api::ImageTrust> gather_evidence(const TrustOptions& options, std::vector<std::string>& warnings) {
  const api::ImageReference image(options.image);
  if (image.digest.empty() || image.repository.empty()) {
    return fail("expected an image with its digest, as in repository@sha256:..., since a tag can be moved");
  }
  api::ImageTrust grade{.meta = {.name = api::grade_name(image.digest)},
                        .digest = image.digest,
                        .image = options.image.substr(0, options.image.find('@'))};
  const Result<trust::PackageList> sbom = read_inventory(options.sbom, trust::read_sbom, image, warnings);
  BERTH_TRY(sbom);
  const Result<trust::PackageList> scan = read_inventory(options.scan, trust::read_scan, image, warnings);
  BERTH_TRY(scan);
  if (!options.sbom.empty()) {
    grade.sbom = trust::coverage_of(*sbom, *scan);
  }
  if (!options.scan.empty()) {
    grade.scan = scan->findings;
  }
  if (!options.bundle.empty() || !options.signature.empty()) {
    const Result<api::Signature> signature = read_signature(options);
    BERTH_TRY(signature);
    BERTH_TRY(check_subject(*signature, image.digest, options.payload.empty() ? options.bundle : options.payload));
    grade.signature = *signature;
  } else if (!(options.payload + options.certificate + options.chain).empty()) {
    return fail("a payload or a certificate is of no use without --signature or --bundle");
  }
  return grade;
}

}  // namespace berth::cli
