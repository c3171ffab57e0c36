#include "cli/man_page.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

namespace berth::cli {
namespace {

/// No line of it can be taken for a request, and its dashes can be pasted into a shell.
std::string roff(const std::string& text) {
  return "\\&" + absl::StrReplaceAll(text, {{"\\", "\\e"}, {"-", "\\-"}, {"\n", "\n\\&"}});
}

using Option = CommandHelp::Option;

std::string entry_for(const Option& option) {
  return fmt::format(".TP\n\\fB{}\\fR\n{}\n", roff(absl::StrReplaceAll(option.usage, {{",-", ", -"}})),
                     roff(option.summary));
}

/// Those that many commands have, and that mean the same in each, are described once.
std::vector<Option> common_options(std::span<const CommandHelp> commands) {
  constexpr int many = 5;
  std::map<Option, int> counts;
  std::vector<Option> common;
  for (const CommandHelp& command : commands) {
    std::ranges::copy_if(command.options, std::back_inserter(common),
                         [&](const Option& one) { return ++counts[one] == many; });
  }
  return common;
}

std::string section_for(const CommandHelp& command, const std::vector<Option>& common) {
  std::string arguments;
  std::string entries;
  std::vector<std::string> others;
  for (const Option& option : command.options) {
    if (std::ranges::count(common, option) > 0) {
      others.push_back(option.usage.substr(0, option.usage.find_first_of(", ")));
    } else {
      entries += entry_for(option);
      arguments += option.usage.starts_with('-') ? "" : " " + option.usage;
    }
  }
  if (!others.empty()) {
    entries += fmt::format(".PP\n{}\n", roff(fmt::format("It also takes {}.", fmt::join(others, ", "))));
  }
  return fmt::format(".SS berth {}{}\n{}.\n{}.PP\n.nf\n{}\n.fi\n", command.name, arguments, roff(command.summary),
                     entries, absl::StrReplaceAll(roff(command.footer), {{"\n\\&\n", "\n.fi\n.PP\n"}}));
}

}  // namespace

std::string man_page(const CommandHelp& program, std::span<const CommandHelp> commands) {
  std::string page = fmt::format(R"(.TH BERTH 1 "" "berth {}"
.nh
.ad l
.SH NAME
berth \- a Kubernetes scheduler that also runs on plain files
.SH SYNOPSIS
.B berth
.I COMMAND
.RI [ OPTIONS ]
.br
.B kubectl berth
.I COMMAND
.RI [ OPTIONS ]
.br
.B berth
.RI [ COMMAND ]
.B \-\-help
.br
.B berth \-\-version
.SH DESCRIPTION
{}
When the program is run under the name kube\-scheduler, it acts as berth serve.
.PP
{}
.SH COMMANDS
)",
                                 BERTH_VERSION, roff(program.summary), roff(program.footer));
  const std::vector<Option> common = common_options(commands);
  std::ranges::for_each(commands, [&](const CommandHelp& command) { page += section_for(command, common); });
  page += ".SH COMMON OPTIONS\n";
  std::ranges::for_each(common, [&](const Option& option) { page += entry_for(option); });
  return page + R"(.SH ENVIRONMENT
.TP
.B KUBECONFIG, HTTPS_PROXY, HTTP_PROXY, NO_PROXY
As for kubectl.
.TP
.B SSL_CERT_FILE, SSL_CERT_DIR
The certificate roots to trust, in place of the system's.
.TP
.B COLUMNS
The width to wrap to, in place of the terminal's.
.TP
.B NO_COLOR
Turns colour off.
.SH SEE ALSO
The manual is in share/doc/berth, under the prefix where berth is installed.
)";
}

}  // namespace berth::cli
