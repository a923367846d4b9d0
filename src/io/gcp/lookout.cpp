#include "io/gcp/lookout.hpp"

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"

namespace slipway::gcp {
namespace {

// GKE's list of operations has no filter, and has those of all clusters over many days.
constexpr int fewest_to_share_a_list = 4;
// The user may be allowed to get, and not to list.
constexpr Duration rest_after_failed_list = 1min;

}  // namespace

Lookout::Wait::Wait(Lookout& lookout, const std::string& path)
    : lookout_(lookout), collection_(parent_path(path)), name_(last_part(path)) {
  const std::scoped_lock lock(lookout_.mutex_);
  Collection& collection = lookout_.collections_[collection_];
  ++collection.waits;
  lists_seen_ = collection.lists_asked;
}

Lookout::Wait::~Wait() {
  const std::scoped_lock lock(lookout_.mutex_);
  const auto found = lookout_.collections_.find(collection_);
  if (--found->second.waits == 0) lookout_.collections_.erase(found);
}

Json Lookout::Wait::look() {
  const std::scoped_lock lock(lookout_.mutex_);
  Collection& collection = lookout_.collections_.at(collection_);
  if (collection.since_failure && collection.since_failure->elapsed() < rest_after_failed_list)
    return nullptr;
  if (lists_seen_ == collection.lists_asked) {
    if (collection.waits < fewest_to_share_a_list) return nullptr;
    ++collection.lists_asked;
    collection.entries.clear();
    try {
      for (Json& entry : lookout_.list_(collection_)) {
        const std::string name = text_field(entry, {"name"});
        collection.entries[name] = std::move(entry);
      }
    } catch (const Error&) {
      collection.since_failure.emplace();
    }
  }
  lists_seen_ = collection.lists_asked;
  return value_of(collection.entries, name_);
}

}  // namespace slipway::gcp
