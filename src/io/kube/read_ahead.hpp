#pragma once

#include <map>
#include <vector>

#include "io/kube/client.hpp"

// Many reads in one round trip.
namespace slipway::kube {

// Sends reads now that later code will make, so that it need not wait for each in turn. While this
// lives, the same `get` or `list` takes that reply, or its refusal, and sends nothing. Any write
// through the client ends that. Code that polls, or needs one read to follow another, must not run
// meanwhile on what is read ahead.
class ReadAhead {
 public:
  explicit ReadAhead(Client& client, const std::vector<k8s::Ref>& refs = {});
  ReadAhead(const ReadAhead&) = delete;
  ReadAhead& operator=(const ReadAhead&) = delete;
  ~ReadAhead();

  // Objects, and the first page of each collection.
  void add(const std::vector<k8s::Ref>& refs);
  void add_list(const k8s::Ref& collection, const StringMap& selectors);
  // For `get_all` of objects like these, whose namespaces or names are not known yet.
  void add_all_like(const std::vector<k8s::Ref>& refs);

 private:
  Client& client_;
  std::vector<Client::EarlyReply> replies_;
};

// Each object by its path, and null if it does not exist. Many of one kind are taken from one list.
std::map<std::string, Json> get_all(Client& client, const std::vector<k8s::Ref>& refs);

}  // namespace slipway::kube
