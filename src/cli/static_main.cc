#include <nss.h>
#include <openssl/crypto.h>

#include "cli/command_line.h"

// A static program cannot load the modules that a host's nsswitch.conf or openssl.cnf may name: they are built for that
// host's C library. So names are looked up in /etc/hosts and by DNS, as Go's programs do, and OpenSSL reads no file.
int main(int argc, char** argv) {
  __nss_configure_lookup("hosts", "files dns");
  OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, nullptr);
  return berth::cli::run(argc, argv);
}
