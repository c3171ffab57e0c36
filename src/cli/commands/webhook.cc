#include "apps/webhook/webhook.h"

#include "base/text.h"
#include "cli/command.h"
#include "serve/signals.h"
#include "serve/telemetry/logging.h"

namespace berth::cli {

Result<Outcome> run_webhook(const WebhookOptions& options) {
  start_logging(options.logging_format == "json", 0);
  const std::string& secret = options.settings.certificate_secret;
  if (options.settings.admission.port != 0 && options.certificate_files.certificate.empty() && secret.empty()) {
    return fail(
        "the API server must be able to verify a webhook; give --tls-cert-file and --tls-private-key-file, or "
        "--certificate-secret");
  }
  if (!secret.empty() && split(secret, "/").size() != 2) {
    return fail("--certificate-secret must be NAMESPACE/NAME");
  }
  const Result<ClusterAccess> access = find_cluster(options.cluster);
  BERTH_TRY(access);
  webhook::Settings settings = options.settings;
  settings.admission.tls.source = options.certificate_files;
  std::stop_source stop;
  const StopSignal signal([&] { stop.request_stop(); });
  BERTH_TRY(webhook::run(settings, *access, stop.get_token()));
  return Outcome::fine;
}

}  // namespace berth::cli
