# A script that Supervisor.cmake runs for each ARCHITECTURE, in the folder that it has prepared.
# It names only relative paths, so the program is the same wherever it is built.

# A ConfigMap holds 1 MiB, and every node of a run downloads it.
set(most_bytes 600000)
set(cpu_amd64 x86_64)
set(cpu_arm64 aarch64)
set(program supervisor-${ARCHITECTURE})

if(READY_MADE)
  file(COPY_FILE ${READY_MADE} ${program})
else()
  # zig builds musl and libc++ from source once, and keeps them here.
  set(ENV{ZIG_GLOBAL_CACHE_DIR} $ENV{SLIPWAY_DEV_CACHE}/zig)
  set(ENV{ZIG_LOCAL_CACHE_DIR} $ENV{SLIPWAY_DEV_CACHE}/zig)
  execute_process(
    COMMAND zig c++ -target ${cpu_${ARCHITECTURE}}-linux-musl -std=c++23 -Os -DNDEBUG -static -s
      -flto -ffunction-sections -fdata-sections -Wl,--gc-sections
      -Iinclude -Iborrowed -isystem system whole.cpp -o ${program}
    COMMAND_ERROR_IS_FATAL ANY)
endif()

file(SIZE ${program} bytes)
if(bytes GREATER most_bytes)
  file(REMOVE ${program})
  message(FATAL_ERROR "${program} has ${bytes} bytes, and may have ${most_bytes}. "
    "Streams, <format> and <regex> each bring in much of libc++.")
endif()
file(SHA256 ${program} sum)
file(WRITE ${program}.sha256 ${sum})
