#include <unistd.h>

#include <cstdio>
#include <string_view>

int main(int count, char** words) {
  if (count == 2 && std::string_view(words[1]) == "--check") return 0;
  for (int at = 1; at + 1 < count; ++at) {
    if (std::string_view(words[at]) != "--") continue;
    execvp(words[at + 1], words + at + 1);
    std::perror(words[at + 1]);
    return 127;
  }
  return 2;
}
