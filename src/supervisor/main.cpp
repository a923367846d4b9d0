#include <cstdio>
#include <exception>
#include <string>
#include <vector>

#include "supervisor/loop.hpp"
#include "supervisor/options.hpp"

#ifdef _LIBCPP_VERSION
// libc++ would link its demangler, a quarter of this program, only to name an uncaught exception.
extern "C" char* __cxa_demangle(const char*, char*, std::size_t*, int*) { return nullptr; }
#endif

int main(int count, char** arguments) {
  using namespace slipway::supervisor;
  const std::vector<std::string> words(arguments + 1, arguments + count);
  if (words.size() == 1 && words[0] == "--check") return 0;
  try {
    Options options = parse_options(words);
    read_environment(options);
    return supervise(options);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "slipway: the supervisor cannot go on: %s\n", error.what());
    return 2;
  }
}
