#pragma once

#include <sys/stat.h>

#include <string_view>

#include "base/files.hpp"

// What Linux and macOS do differently.
namespace slipway {

// The system of the sandbox, and of the nodes that run the controller.
#if defined(__linux__) && defined(__x86_64__)
inline constexpr bool is_x86_64_linux = true;
#else
inline constexpr bool is_x86_64_linux = false;
#endif

// No program that slipway starts inherits either end.
struct PipeEnds {
  Descriptor reader;
  Descriptor writer;
};
PipeEnds open_pipe();

// Takes over a descriptor that has just been made, and keeps it from programs that slipway starts.
Descriptor uninherited(int fd);

// A file with no name, open at its start. Linux keeps it in memory.
Descriptor nameless_file(std::string_view content);

// Opens a folder only to reach what is in it, which needs no right to list it. `flags` are added.
Descriptor enter_folder(int parent, const Path& name, int flags = 0);

const timespec& modified_at(const struct stat& status);
const timespec& changed_at(const struct stat& status);

}  // namespace slipway
