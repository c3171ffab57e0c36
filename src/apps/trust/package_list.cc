#include "apps/trust/package_list.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/ids.h"
#include "base/text.h"

namespace berth::trust {
namespace {

using api::Field;

/// `text` is a digest, or a reference or a purl that may end in one.
void note_digest(std::string_view text, PackageList& inventory) {
  const std::string plain = absl::StrReplaceAll(std::string(text.substr(0, text.find('?'))), {{"%3A", ":"}});
  if (const std::string digest = api::ImageReference(plain.contains('@') ? plain : "@" + plain).digest;
      !digest.empty()) {
    inventory.digests.insert(digest);
  }
}

std::string stated(const Field& field) {
  const std::string_view text = field.scalar();
  return text == "NOASSERTION" || text == "NONE" || equal_but_for_case(text, "unknown") ? "" : std::string(text);
}

Package spdx_package(const Field& field) {
  Package package{.name = stated(field["name"]), .version = stated(field["versionInfo"])};
  for (const Field reference : field["externalRefs"].items()) {
    const std::string_view type = reference["referenceType"].text();
    const std::string locator = stated(reference["referenceLocator"]);
    package.purl = type == "purl" ? locator : package.purl;
    package.has_identifier |= !locator.empty() && (type == "purl" || type == "swid" || type.starts_with("cpe"));
  }
  return package;
}

/// SPDX lists as packages also what they were found in: a folder, a lock file, the operating system.
bool is_holder(std::string_view purpose, std::string_view id, const Package& package) {
  const auto has_role = [&](std::string_view role) { return id.starts_with(fmt::format("SPDXRef-{}-", role)); };
  return purpose.starts_with("OPERATING") ||
         std::ranges::any_of(std::array{"DocumentRoot", "Application", "ContainerImage", "OperatingSystem"},
                             has_role) ||
         ((purpose == "SOURCE" || purpose == "APPLICATION") && package.version.empty() && !package.has_identifier);
}

/// The packages that the document is about. It may list other images too, such as the base image.
std::set<std::string_view> described_by(const Field& root) {
  std::set<std::string_view> ids;
  for (const Field id : root["documentDescribes"].items()) {
    ids.insert(id.text());
  }
  for (const Field relationship : root["relationships"].items()) {
    if (relationship["relationshipType"].text() == "DESCRIBES") {
      ids.insert(relationship["relatedSpdxElement"].text());
    }
  }
  return ids;
}

PackageList read_spdx(const Field& root) {
  PackageList inventory;
  const std::set<std::string_view> described = described_by(root);
  bool is_of_files = false;
  for (const Field field : root["packages"].items()) {
    const Package package = spdx_package(field);
    const std::string_view purpose = field["primaryPackagePurpose"].text();
    const std::string_view id = field["SPDXID"].text();
    if (purpose != "CONTAINER") {
      is_of_files = is_of_files || (described.contains(id) && (purpose == "FILE" || purpose == "SOURCE"));
      if (!is_holder(purpose, id, package)) {
        inventory.packages.push_back(package);
      }
    } else if (described.empty() || described.contains(id)) {
      for (const std::string& text : {package.name, package.version, package.purl}) {
        note_digest(text, inventory);
      }
    }
  }
  if (!is_of_files) {
    note_digest(root["name"].text(), inventory);
  }
  return inventory;
}

Field property(const Field& component, std::string_view name) {
  for (const Field item : component["properties"].items()) {
    if (item["name"].text() == name) {
      return item["value"];
    }
  }
  return component[name];
}

void add_components(const Field& parent, PackageList& inventory) {
  for (const Field field : parent["components"].items()) {
    const std::string_view type = field["type"].text();
    if (type != "file" && type != "operating-system" && type != "container" &&
        !property(field, "aquasecurity:trivy:Class")) {
      inventory.packages.push_back(
          {.name = stated(field["name"]),
           .version = stated(field["version"]),
           .purl = stated(field["purl"]),
           .has_identifier = !(stated(field["purl"]) + stated(field["cpe"]) + stated(field["swid"]["tagId"])).empty()});
    }
    add_components(field, inventory);
  }
}

PackageList read_cyclonedx(const Field& root) {
  PackageList inventory;
  const Field image = root["metadata"]["component"];
  // That of a folder has a digest too, but not an image's.
  if (image["type"].text() == "container") {
    for (const Field& field :
         {image["name"], image["version"], image["purl"], property(image, "aquasecurity:trivy:RepoDigest")}) {
      note_digest(field.text(), inventory);
    }
  }
  add_components(root, inventory);
  return inventory;
}

/// Counts a vulnerability once for each package that has it, however often that is installed.
class FindingCounter {
 public:
  explicit FindingCounter(PackageList& inventory) : inventory_(inventory) {}

  void add(const Field& id, const Field& severity, const Package& package) {
    const auto* named = std::ranges::find(api::severity_names, lower_case(severity.text()));
    const auto position = std::min<std::size_t>(named - api::severity_names.begin(), index(api::Severity::unknown));
    if (seen_.emplace(id.required().string(), package.name, package.version, position).second) {
      ++inventory_.findings[position];
      inventory_.packages.push_back(package);
    }
  }

 private:
  PackageList& inventory_;
  std::set<std::tuple<std::string, std::string, std::string, std::size_t>> seen_;
};

/// The report does not say which scanners ran. The one for vulnerabilities leaves a result for each set of packages
/// that it has checked, even with no findings.
void check_trivy_scope(const Field& root) {
  const auto has_class = [&](std::string_view name) {
    bool is_found = false;
    for (const Field result : root["Results"].items()) {
      is_found = is_found || result["Class"].text() == name;
    }
    return is_found;
  };
  const std::string_view system = root["Metadata"]["OS"]["Family"].text();
  const bool has_system_packages = !system.empty() && system != "none" && system != "activestate";
  if (root["SchemaVersion"].scalar() != "2") {
    root["SchemaVersion"].fail("berth knows only version 2 of Trivy's report");
  } else if (root["ArtifactType"].text() != "container_image") {
    root["ArtifactType"].fail("this is no scan of an image; use trivy image");
  } else if (!has_class("os-pkgs") && !has_class("lang-pkgs")) {
    root["Results"].fail("no packages were checked for vulnerabilities; use trivy image --scanners vuln");
  } else if (!has_class("os-pkgs") && has_system_packages) {
    root["Results"].fail(fmt::format(
        "the packages of {:.64} were not checked for vulnerabilities; leave out --pkg-types, or use Grype", system));
  }
}

PackageList read_trivy(const Field& root) {
  PackageList inventory;
  FindingCounter counter(inventory);
  check_trivy_scope(root);
  note_digest(root["ArtifactName"].required().text(), inventory);
  for (const Field digest : root["Metadata"]["RepoDigests"].items()) {
    note_digest(digest.text(), inventory);
  }
  for (const Field result : root["Results"].items()) {
    for (const Field package : result["Packages"].items()) {
      const std::string_view epoch = package["Epoch"].scalar();
      const std::string_view release = package["Release"].text();
      inventory.packages.push_back(
          {.name = package["Name"].string(),
           .version = fmt::format("{}{}{}{}{}", epoch, epoch.empty() ? "" : ":", package["Version"].text(),
                                  release.empty() ? "" : "-", release),
           .purl = package["Identifier"]["PURL"].string()});
    }
    for (const Field found : result["Vulnerabilities"].items()) {
      counter.add(found["VulnerabilityID"], found["Severity"],
                  {.name = found["PkgName"].string(),
                   .version = found["InstalledVersion"].string(),
                   .purl = found["PkgIdentifier"]["PURL"].string()});
    }
  }
  return inventory;
}

PackageList read_grype(const Field& root) {
  PackageList inventory;
  FindingCounter counter(inventory);
  if (root["source"]["type"].text() != "image") {
    root["source"]["type"].fail("this is no scan of an image; give grype the image with its digest");
    return inventory;
  }
  const Field target = root["source"]["target"];
  note_digest(target["userInput"].text(), inventory);
  note_digest(target["manifestDigest"].text(), inventory);
  for (const Field digest : target["repoDigests"].items()) {
    note_digest(digest.text(), inventory);
  }
  if (const std::size_t ignored = root["ignoredMatches"].items().size(); ignored > 0) {
    inventory.caveat = fmt::format("Grype was told to ignore {}, and so does berth", counted(ignored, "finding"));
  }
  for (const Field match : root["matches"].items()) {
    const Field artifact = match["artifact"];
    counter.add(match["vulnerability"]["id"], match["vulnerability"]["severity"],
                {.name = artifact["name"].string(),
                 .version = artifact["version"].string(),
                 .purl = artifact["purl"].string()});
  }
  return inventory;
}

/// The tools spell one package differently: group:artifact or artifact, and v1.2, go1.2 or 1.2.
std::pair<std::string, std::string> identity_of(const Package& package) {
  return {lower_case(package.name.substr(package.name.rfind(':') + 1)),
          package.version.substr(std::min(package.version.find_first_not_of("vgo"), package.version.size()))};
}

std::string bare_purl(const Package& package) { return package.purl.substr(0, package.purl.find_first_of("?#")); }

}  // namespace

PackageList read_sbom(const Field& root) {
  if (root["bomFormat"].text() == "CycloneDX") {
    return read_cyclonedx(root);
  }
  if (!root["spdxVersion"].text().starts_with("SPDX-2.")) {
    root.fail("expected SPDX 2 or CycloneDX, as from syft -o spdx-json or -o cyclonedx-json");
  }
  return read_spdx(root);
}

PackageList read_scan(const Field& root) {
  if (root["SchemaVersion"]) {
    return read_trivy(root);
  }
  if (!root["matches"]) {
    root.fail("expected the report of trivy image --format json, or of grype -o json");
  }
  return read_grype(root);
}

api::Coverage coverage_of(const PackageList& sbom, const PackageList& scan) {
  std::map<std::pair<std::string, std::string>, bool> described;
  std::set<std::string> purls;
  std::int64_t nameless = 0;
  for (const Package& package : sbom.packages) {
    if (package.name.empty()) {
      ++nameless;
    } else {
      described[identity_of(package)] |= !package.version.empty() && package.has_identifier;
    }
    purls.insert(bare_purl(package));
  }
  for (const Package& package : scan.packages) {
    const auto identity = identity_of(package);
    if ((package.purl.empty() || !purls.contains(bare_purl(package))) && !described.contains({identity.first, ""})) {
      described.try_emplace(identity, false);
    }
  }
  return {.described = std::ranges::count_if(described, [](const auto& entry) { return entry.second; }),
          .packages = std::ssize(described) + nameless};
}

}  // namespace berth::trust
