#include <fcntl.h>

#include <csignal>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "base/console.hpp"
#include "base/files.hpp"
#include "cli/dispatch.hpp"
#include "model/k8s/scrubbing.hpp"

namespace {

// An error may quote a word of the command line without the flag that marks it as a secret.
slipway::k8s::Secrets secrets_among(const std::vector<std::string>& words) {
  slipway::Json searched;
  for (std::size_t i = 0; i < words.size(); ++i) {
    // Its value is the name of a Secret.
    if (words[i] == "--secret-env")
      ++i;
    else if (!words[i].starts_with("--secret-env="))
      searched.push_back(words[i]);
  }
  return slipway::k8s::secrets_in(searched);
}

slipway::ExitCode run(int argc, char** argv) {
  using namespace slipway;
  // A closed pipe or socket is then an error that its writer can handle.
  std::signal(SIGPIPE, SIG_IGN);
  // So is a file that outgrows `ulimit -f`.
  std::signal(SIGXFSZ, [](int) {});
  // If a standard stream is closed, a socket would take its number and receive our output.
  for (int stream = 0; stream <= 2; ++stream) {
    if (::fcntl(stream, F_GETFD) < 0) ::open("/dev/null", O_RDONLY);
  }
  console::on_interrupt("Interrupted. Nothing was changed.");
  const std::vector<std::string> words(argv + 1, argv + argc);
  try {
    return cli::dispatch(words, Path(argv[0]).stem() == "xpk");
  } catch (const std::exception& exception) {
    const Error error = k8s::error_without_secrets(as_error(exception), secrets_among(words));
    console::report(error);
    if (cli::asks_for_json(words)) write_all(1, pretty_json(console::error_json(error)) + "\n");
    return error.exit_code();
  }
}

}  // namespace

int main(int argc, char** argv) {
  const int code = static_cast<int>(run(argc, argv));
#ifdef __SANITIZE_ADDRESS__
  // Leaks are looked for at an ordinary exit.
  return code;
#else
  // No output is buffered, and taking OpenSSL's tables and ours apart costs a millisecond.
  std::_Exit(code);
#endif
}
