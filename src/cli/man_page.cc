#include "cli/man_page.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

namespace berth::cli {
namespace {

/// No line of it can be taken for a request, and its dashes can be pasted into a shell.
std::string roff(const std::string& text) {
  return "\\&" + absl::StrReplaceAll(text, {{"\\", "\\e"}, {"-", "\\-"}, {"\n", "\n\\&"}});
}

}  // namespace

std::string man_page(const CommandHelp& program, std::span<const CommandHelp> commands) {
  std::string page = fmt::format(
      ".TH BERTH 1 \"\" \"berth {}\"\n.nh\n.ad l\n.SH NAME\nberth \\- a Kubernetes scheduler that also runs on plain "
      "files\n"
      ".SH SYNOPSIS\n.B berth\n.I COMMAND\n.RI [ OPTIONS ]\n.SH DESCRIPTION\n{}\n.SH COMMANDS\n",
      BERTH_VERSION, roff(program.summary));
  for (const CommandHelp& command : commands) {
    page += fmt::format(".SS berth {}\n{}.\n", command.name, roff(command.summary));
    for (const CommandHelp::Option& option : command.options) {
      page += fmt::format(".TP\n\\fB{}\\fR\n{}\n", roff(option.usage), roff(option.summary));
    }
    page += fmt::format(".PP\n{}\n", absl::StrReplaceAll(roff(command.footer), {{"\n", "\n.br\n"}}));
  }
  return page + fmt::format(
                    ".SH EXIT STATUS\n{}\n.SH SEE ALSO\nThe manual is in share/doc/berth, beside this page's folder.\n",
                    roff(program.footer));
}

}  // namespace berth::cli
