#pragma once

#include <set>

#include "app/session/session.hpp"

namespace slipway::dashboard {

using NameSpaces = std::set<std::string>;

// The namespaces that the dashboard follows. An empty name stands for all.
struct Scope {
  // Those whose runs are shown.
  NameSpaces runs;
  // All, if the user may list them so, since others' work takes chips and places too.
  NameSpaces pods;
  NameSpaces kueue_workloads;
  NameSpaces local_queues;
  // The namespace that was named, or else the usual one.
  std::string home;
  bool is_home_named = false;

  bool shows(const std::string& name_space) const {
    return runs.contains("") || runs.contains(name_space);
  }
  bool operator==(const Scope&) const = default;
};

// What the user may read now. With `earlier`, it looks only at those namespaces and at the queues
// that name the user. Without, it takes a request for each of the cluster's queues.
Scope read_scope(app::Session& session, const Scope* earlier = nullptr);

// The same, but if the user may read no runs at all, it throws the error that says why.
Scope first_scope(app::Session& session);

}  // namespace slipway::dashboard
