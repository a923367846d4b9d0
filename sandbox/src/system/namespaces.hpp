#pragma once

#include <string>
#include <vector>

#include "system/state.hpp"

// The daemon is the first process of its own pid namespace. When it dies, however it dies, the
// kernel kills everything that it started. All state is written so as to survive that, which makes
// it the way to stop, too.
namespace slipway::sandbox {

// Starts the program, detached, as root of new user, mount and pid namespaces.
// The caller must have no other threads.
void launch_daemon(const State& state, const std::vector<std::string>& arguments);

// For the daemon: makes it findable by `daemon_pid`, for as long as the descriptor is open.
Descriptor claim_daemon_lock(const State& state);
// For the daemon: mounts a /proc that shows its own pid namespace.
void mount_proc();
// For the daemon: moves this thread, and those it starts, to a network with only a loopback.
void leave_machine_network();
// For the daemon: undoes the mounts that a crashed program left under the folder.
void unmount_under(const Path& folder);

// Zero when there is no daemon.
int daemon_pid(const State& state);

// Returns once no process is left. False if there was none.
bool kill_daemon(const State& state);

}  // namespace slipway::sandbox
