#pragma once

#include "app/changes/change.hpp"
#include "decide/queues/documents.hpp"
#include "decide/queues/view.hpp"
#include "decide/storage/plans.hpp"

// The use cases of the `queue`, `preset` and `connection` commands.
namespace slipway::app {

struct QueueChange {
  ChangeResult change;
  queues::Queue queue;
};

// `asked.notify` may hold addresses, which are stored as destinations.
QueueChange set_queue(Session& session, queues::QueueOptions asked, bool may_be_new,
                      const ChangeOptions& options);
ChangeResult delete_queue(Session& session, const std::string& name, const ChangeOptions& options);
// With one plan for all. A queue that has unfinished runs stays, and `refusals` then says why.
ChangeResult delete_queues(Session& session, const std::set<std::string>& names,
                           const ChangeOptions& options, std::map<std::string, Error>& refusals);

// All of them, or with a name only that one.
std::vector<queues::Summary> list_queues(Session& session, const std::string& name = "");

// Makes the team's objects follow its stored settings, and leaves its last plan in `steps`. It has
// attempts of its own, since its callers have done work that must not be repeated.
void update_team(Change& change, const std::string& name, plan::Plan& steps,
                 const storage::Inventory& earlier = {});

// After a Storage has changed: gives each team the claims and roles that it now needs, and takes
// away those that it no longer does. A dry run plans this as if its earlier steps were done.
// Once all teams were tried, this throws if one may keep access, and only warns if one lacks it.
// `narrowed` is the Storage as it was, if the change may take access to it away. `earlier` is
// the inventory before the change, for a queue that has not noted its buckets.
ChangeResult with_teams_updated(Change& change, const std::optional<storage::Record>& narrowed,
                                const storage::Inventory& earlier = {});

struct DocumentOptions {
  bool are_presets = false;
  // The queue whose connections are meant. Without one, those of the session's namespace are.
  std::optional<std::string> queue;
  bool are_components = false;

  bool are_connections() const { return !are_presets && !are_components; }
  std::string noun() const {
    if (are_components) return "component";
    return are_presets ? "preset" : "connection";
  }
};

// A null document is deleted, and must be the only one.
ChangeResult store_documents(Session& session, const DocumentOptions& where,
                             const queues::Documents& documents, const ChangeOptions& options);

// Connections include the attached Storages.
queues::Documents list_documents(Session& session, const DocumentOptions& where);
void check_preset_exists(Session& session, const std::string& name);
Json find_document(Session& session, const DocumentOptions& where, const std::string& name);

}  // namespace slipway::app
