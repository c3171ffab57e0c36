#pragma once

#include <set>

#include "api/decode/field.h"
#include "plugins/trust/image_trust.h"

/// Reads what a pipeline says of an image's contents. Errors go to the field's DecodeContext.
namespace berth::trust {

struct Package {
  std::string name;
  std::string version;
  std::string purl;
  bool has_identifier = false;  ///< A purl, a CPE or a SWID tag.
};

struct PackageList {
  std::set<std::string> digests;  ///< By which it names its image. It may name none.
  std::string caveat;             ///< Why it may say less than it seems to.
  std::vector<Package> packages;
  api::Findings findings{};  ///< Of a scan.
};

/// SPDX 2 or CycloneDX.
PackageList read_sbom(const api::Field& root);
/// Trivy's or Grype's. A report that is not of an image's vulnerabilities is an error, since it would pass as clean.
PackageList read_scan(const api::Field& root);

/// Of the packages that either lists, those that the SBOM gives with a name, a version and an identifier.
api::Coverage coverage_of(const PackageList& sbom, const PackageList& scan);

}  // namespace berth::trust
