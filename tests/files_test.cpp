#include "support/files.hpp"

#include <doctest/doctest.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>
#include <iterator>
#include <thread>
#include <vector>

#include "cdib/io/npy.hpp"
#include "cdib/io/whole_file.hpp"

namespace cdib::test {
namespace {

std::ptrdiff_t files_in(const TempDir& folder) {
  return std::distance(std::filesystem::directory_iterator(folder.path()), {});
}

void write_text(const std::filesystem::path& path, const std::string& text) {
  detail::write_whole(path, [&](std::ostream& out) { out << text; });
}

/// The wait status of a child process that runs `action` and exits with its result.
template <class Action>
int status_of_child(Action action) {
  const pid_t child = ::fork();
  if (child == 0) ::_exit(action());
  int status = 0;
  REQUIRE(::waitpid(child, &status, 0) == child);
  return status;
}

TEST_CASE("a whole write replaces the file, keeps its permissions and leaves nothing else") {
  const TempDir folder;
  const auto path = folder.write("model", "old");
  std::filesystem::permissions(path, std::filesystem::perms::owner_all);
  const std::string text(200'001, 'x');
  write_text(path, text);
  CHECK(contents_of(path) == text);
  CHECK(std::filesystem::status(path).permissions() == std::filesystem::perms::owner_all);
  CHECK(files_in(folder) == 1);
}

TEST_CASE("a whole write goes through a link") {
  const TempDir folder;
  const auto path = folder.write("model", "old");
  std::filesystem::create_symlink("model", folder / "latest");
  write_text(folder / "latest", "new");
  CHECK(contents_of(path) == "new");
  CHECK(std::filesystem::is_symlink(folder / "latest"));
}

TEST_CASE("a failed write leaves the previous file whole") {
  const TempDir folder;
  const auto path = folder.write("model", "old");

  SUBCASE("the writer throws") {
    const auto give_up = [](std::ostream& out) {
      out << "half" << std::flush;
      throw Error("gave up");
    };
    CHECK(error_of([&] { detail::write_whole(path, give_up); }) == "gave up");
  }
  SUBCASE("there is no room") {
    const int status = status_of_child([&] {
      const rlimit limit{1000, 1000};
      ::setrlimit(RLIMIT_FSIZE, &limit);
      std::signal(SIGXFSZ, SIG_IGN);
      const auto message = error_of([&] { write_text(path, std::string(5000, 'x')); });
      return message == "cannot write " + path.string() + ": File too large" ? 0 : 1;
    });
    CHECK(status == 0);
  }
  CHECK(contents_of(path) == "old");
  CHECK(files_in(folder) == 1);
}

TEST_CASE("killed writers leave one temporary between them, which the next write clears") {
  const TempDir folder;
  const auto path = folder.write("model", "old");
  for (int kill = 0; kill < 3; ++kill) {
    const int status = status_of_child([&] {
      detail::write_whole(path, [](std::ostream& out) {
        out << "half of something long" << std::flush;
        std::raise(SIGKILL);
      });
      return 0;
    });
    CHECK(WIFSIGNALED(status));
    CHECK(contents_of(path) == "old");
    CHECK(files_in(folder) == 2);
  }
  write_text(path, "new");
  CHECK(contents_of(path) == "new");
  CHECK(files_in(folder) == 1);
}

TEST_CASE("writers of one file take turns") {
  const TempDir folder;
  const std::string first(300'000, 'a');
  const std::string second(200'000, 'b');
  const auto keep_writing = [&](const std::string& text) {
    for (int turn = 0; turn < 10; ++turn) {
      write_text(folder / "model", text);
      const auto found = contents_of(folder / "model");
      CHECK((found == first || found == second));
    }
  };
  std::thread other(keep_writing, first);
  keep_writing(second);
  other.join();
  CHECK(files_in(folder) == 1);
}

TEST_CASE("an unwritable path is refused ahead of time, and a writable one is left as it was") {
  const TempDir folder;
  const auto refusal = [](const std::filesystem::path& path) {
    return error_of<InputError>([&] { detail::require_writable(path); });
  };
  CHECK(refusal(folder.write("model", "old")).empty());
  CHECK(refusal(folder / "new").empty());
  CHECK(contents_of(folder / "model") == "old");
  CHECK(files_in(folder) == 1);

  REQUIRE(::mkfifo((folder / "pipe").c_str(), 0600) == 0);
  CHECK(refusal(folder / "pipe").ends_with("pipe: not a regular file"));
  CHECK(refusal(folder / "absent/model").ends_with("absent/model: No such file or directory"));
  CHECK(refusal(folder / "model/model").ends_with("model/model: Not a directory"));
  CHECK(refusal(folder.path()).ends_with("Is a directory"));
  CHECK(refusal("").ends_with("name is empty"));
}

TEST_CASE("a matrix is written as NumPy writes it") {
  const TempDir folder;
  const std::vector<float> values{1, 0, 0, 0, 0, -2};
  detail::PendingFiles files;
  detail::add_npy(files, folder / "vectors.npy", values, 2, 3);
  files.commit();

  const std::string header = "{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }" + std::string(58, ' ');
  const std::string data = std::string("\0\0\x80\x3f", 4) + std::string(19, '\0') + '\xc0';
  CHECK(contents_of(folder / "vectors.npy") == std::string("\x93NUMPY\1\0v\0", 10) + header + '\n' + data);
  CHECK(error_of([&] { detail::add_npy(files, folder / "wrong.npy", values, 2, 2); }).ends_with("are not 2 x 2"));
}

}  // namespace
}  // namespace cdib::test
