#pragma once

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "cdib/compare/report/text.hpp"

/// Running gnuplot, and passing text to it.
namespace cdib::detail::comparing {

/// A string literal of a script. Between single quotes, gnuplot runs no backquotes and expands no macros.
inline std::string gnuplot_text(std::string_view text) {
  std::string safe = escaped(text, {{'\'', "’"}});  // gnuplot misreads some doubled quotes
  // gnuplot copies these into an SVG unescaped, where they are markup. An invisible word joiner breaks them up.
  safe = replaced(replaced(safe, "&#", "&\u2060#"), "]]>", "]]\u2060>");
  for (const char* not_in_xml : {"\xEF\xBF\xBE", "\xEF\xBF\xBF"}) safe = replaced(safe, not_in_xml, "\uFFFD");
  return '\'' + safe + '\'';
}

/// What gnuplot prints, or nothing if it is missing or fails. No shell and no file name is involved.
inline std::string run_gnuplot(const std::string& script) {
  using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;
  const File in(std::tmpfile(), &std::fclose), out(std::tmpfile(), &std::fclose);
  if (!in || !out || std::fputs(script.c_str(), in.get()) < 0 || std::fseek(in.get(), 0, SEEK_SET) != 0) return "";

  posix_spawn_file_actions_t streams;
  posix_spawn_file_actions_init(&streams);
  posix_spawn_file_actions_adddup2(&streams, fileno(in.get()), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&streams, fileno(out.get()), STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&streams, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  std::string program = "gnuplot", option = "--default-settings";
  const std::array<char*, 3> arguments{program.data(), option.data(), nullptr};
  pid_t child = 0;
  int status = posix_spawnp(&child, program.c_str(), &streams, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&streams);
  if (status != 0) return "";
  while (::waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  if (status != 0 || std::fseek(out.get(), 0, SEEK_END) != 0) return "";

  std::string output(std::ftell(out.get()), '\0');
  std::rewind(out.get());
  output.resize(std::fread(output.data(), 1, output.size(), out.get()));
  return output;
}

/// What each script prints, or nothing for one that fails.
///
/// Starting gnuplot and loading its fonts takes longer than a chart, so all scripts share one process. An error ends
/// that process, and then each script gets its own.
inline std::vector<std::string> run_gnuplot_on_each(const std::vector<std::string>& scripts) {
  if (scripts.empty()) return {};
  constexpr std::string_view separator = "\nend of a cdib chart\n";  // no user's text reaches gnuplot with a line end
  std::string all;
  for (const std::string& script : scripts)
    all += concat(script, "\nunset output\nreset\nset print '-'\nprint ''\nprint 'end of a cdib chart'\n");
  const std::string printed = run_gnuplot(all);

  std::vector<std::string> outputs;
  for (std::size_t start = 0, end = 0; (end = printed.find(separator, start)) != std::string::npos;
       start = end + separator.size())
    outputs.push_back(printed.substr(start, end - start));
  if (outputs.size() == scripts.size()) return outputs;
  outputs.clear();
  for (const std::string& script : scripts) outputs.push_back(run_gnuplot(script));
  return outputs;
}

}  // namespace cdib::detail::comparing
