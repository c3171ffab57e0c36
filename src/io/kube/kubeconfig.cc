#include "io/kube/kubeconfig.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>

#include <deque>
#include <filesystem>

#include "api/decode/field.h"
#include "base/environment.h"
#include "base/text.h"
#include "io/files/documents.h"
#include "io/kube/certificate_files.h"

namespace berth {
namespace {

namespace fs = std::filesystem;

std::string environment(const char* name) { return environment_variable(name).value_or(""); }

bool can_be_read_again(const std::string& path) {
  std::error_code unknown;
  return fs::is_regular_file(path, unknown);
}

bool is_there(const std::string& path) {
  std::error_code unknown;
  return fs::exists(path, unknown);
}

/// One entry of a kubeconfig, whose paths are relative to its file.
struct Stanza {
  api::Field field;
  fs::path folder;

  [[nodiscard]] std::string path(std::string_view name) const {
    return field[name].text().empty() ? "" : (folder / field[name].text()).string();
  }

  /// From `name`-data, or from the file that `name` gives.
  [[nodiscard]] std::string pem(const std::string& name) const {
    std::string text;
    const std::string inline_name = name + "-data";
    if (const api::Field data = field[inline_name]; !data.text().empty()) {
      if (!absl::Base64Unescape(data.string(), &text)) {
        data.fail("is not base64");
      }
    } else if (!path(name).empty()) {
      const Result<std::string> content = read_file(path(name));
      content ? static_cast<void>(text = *content) : field[name].fail(content.error().message);
    }
    return text;
  }
};

/// Several kubeconfigs as one: the first to define a name wins.
class Merged {
 public:
  Result<> add(const std::vector<std::string>& paths) {
    for (const std::string& path : paths) {
      auto document = read_document(path);
      BERTH_TRY(document);
      files_.emplace_back(path, std::move(*document));
    }
    return {};
  }

  /// `chosen`, or else the current context.
  std::string context_named(std::string chosen) {
    for (File& file : files_) {
      chosen = chosen.empty() ? file.reading.object()["current-context"].string() : chosen;
    }
    return chosen;
  }

  Result<ClusterAccess> resolve(const std::string& context_name) {
    if (context_name.empty()) {
      return fail("{}: no current-context is set; choose one with --context", files_.front().path);
    }
    const auto context = find("contexts", "context", context_name);
    BERTH_TRY(context);
    const auto cluster = find("clusters", "cluster", context->field["cluster"].text());
    BERTH_TRY(cluster);
    ClusterAccess access{.endpoint = {.url = cluster->field["server"].required().string(),
                                      .tls = {.authority = cluster->pem("certificate-authority")},
                                      .tls_server_name = cluster->field["tls-server-name"].string(),
                                      .proxy_url = cluster->field["proxy-url"].string(),
                                      .skip_verification = cluster->field["insecure-skip-tls-verify"].boolean()},
                         .namespace_name = context->field["namespace"].string(),
                         .context = context_name};
    if (!access.endpoint.url.contains("://")) {
      access.endpoint.url.insert(0, "https://");
    }
    if (!context->field["user"].text().empty()) {
      const auto user = find("users", "user", context->field["user"].text());
      BERTH_TRY(user);
      read_user(*user, *cluster, access);
    }
    for (const File& file : files_) {
      if (file.reading.error) {
        return fail("{}:{}: {}", file.path, file.reading.error->line, file.reading.error->to_string());
      }
    }
    return access;
  }

 private:
  struct File {
    File(std::string file_path, api::Document content) : path(std::move(file_path)), document(std::move(content)) {}

    std::string path;
    api::Document document;
    api::DecodeContext reading{.document = document};
  };

  Result<Stanza> find(std::string_view list, std::string_view noun, std::string_view name) {
    std::vector<std::string_view> names;
    for (File& file : files_) {
      for (const api::Field item : file.reading.object()[list].items()) {
        if (names.emplace_back(item["name"].scalar()) == name) {
          return Stanza{.field = item[noun], .folder = fs::absolute(file.path).parent_path()};
        }
      }
    }
    return fail("{}: there is no {} \"{}\"{}", files_.front().path, noun, name, did_you_mean(name, names));
  }

  static void read_user(const Stanza& user, const Stanza& cluster, ClusterAccess& access) {
    for (const std::string_view unsupported : {"auth-provider", "username", "as"}) {
      if (user.field[unsupported]) {
        user.field[unsupported].fail("is not supported; use a certificate, a token or an exec plugin");
      }
    }
    access.endpoint.tls.certificate = user.pem("client-certificate");
    access.endpoint.tls.key = user.pem("client-key");
    access.token = user.field["token"].string();
    access.token_file = user.path("tokenFile");
    if (const api::Field exec = user.field["exec"]) {
      access.exec = decode_exec_plugin(exec, cluster.field, user.folder);
    }
  }

  std::deque<File> files_;
};

/// The kubeconfigs are read again too, since kubeadm renews a certificate by rewriting the one that embeds it.
Result<Certificates> read_again(const std::vector<std::string>& paths, const std::string& context_name,
                                const std::string& url) {
  Merged merged;
  BERTH_TRY(merged.add(paths));
  const Result<ClusterAccess> access = merged.resolve(context_name);
  BERTH_TRY(access);
  if (access->endpoint.url != url) {
    return fail("the context \"{}\" now names another server, which takes a restart", context_name);
  }
  return access->endpoint.tls;
}

Result<ClusterAccess> in_cluster() {
  const std::string host = environment("KUBERNETES_SERVICE_HOST");
  if (host.empty()) {
    return fail("no cluster is configured; give --kubeconfig, or set KUBECONFIG");
  }
  const std::string folder = "/var/run/secrets/kubernetes.io/serviceaccount/";
  const CertificateFiles files{.authority = folder + "ca.crt"};
  Result<Certificates> tls = files();
  BERTH_TRY(tls);
  return ClusterAccess{.endpoint = {.url = fmt::format("https://{}:{}", host.contains(':') ? "[" + host + "]" : host,
                                                       environment("KUBERNETES_SERVICE_PORT")),
                                    .tls = std::move(*tls)},
                       .certificate_source = files,
                       .token_file = folder + "token",
                       .namespace_name = read_file(folder + "namespace").value_or("")};
}

}  // namespace

Result<ClusterAccess> find_cluster(const ClusterChoice& choice) {
  std::vector<std::string> paths{choice.kubeconfig};
  if (choice.kubeconfig.empty()) {
    const std::string listed = environment("KUBECONFIG");
    paths = absl::StrSplit(listed.empty() ? environment("HOME") + "/.kube/config" : listed, ':');
    std::erase_if(paths, [](const std::string& path) { return !is_there(path); });
  }
  if (paths.empty()) {
    return in_cluster();
  }
  Merged merged;
  BERTH_TRY(merged.add(paths));
  const std::string context_name = merged.context_named(choice.context);
  Result<ClusterAccess> access = merged.resolve(context_name);
  if (access && std::ranges::all_of(paths, can_be_read_again)) {
    access->certificate_source = [paths, context_name, url = access->endpoint.url] {
      return read_again(paths, context_name, url);
    };
  }
  return access;
}

}  // namespace berth
