#include "cli/cluster/file.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/cluster/file_platform.hpp"
#include "cli/cluster/group_flags.hpp"
#include "cli/queue/queue_flags.hpp"

namespace slipway::cli {

ClusterFile read_cluster_file(const Arguments& command_line, const Flags& flags) {
  const FileReader reader(command_line.text("file"));
  const yaml::Node document = reader.document();
  const auto list = [&](const std::string& key, const std::string& advice) {
    return reader.entries(document, key, yaml::Node::Kind::list, advice);
  };
  const auto added = list("add", "put each further device under it as `- tpu-type: v6e-16`");
  const auto teams = list("queues", "put each queue under it as `- name: vision`");

  // These are listed as settings only so that a misspelt one gets the right hint.
  Flags sections = {{"format"}, {"add"}, {"queues"}};
  for (const std::string& key : platform_keys()) sections.push_back({key});
  yaml::Node top = document;
  std::erase_if(top.members, [&](const yaml::Member& it) { return find_named(sections, it.key); });

  ClusterFile file{command_line.over(Arguments(reader.given_by(top, flags + sections), flags))};
  const Flags entry_flags = group_flags() + Flags{{"zone", "ZONE"}};
  for (const yaml::Member& entry : added) {
    Given given = reader.given_by(*entry.value, entry_flags);
    given["add"] = {"true"};
    file.added.emplace_back(given, entry_flags);
  }
  const Flags team_flags = queue_flags();
  std::map<std::string, int> in_namespace;
  for (const yaml::Member& entry : teams) {
    const Given given = reader.given_by(*entry.value, team_flags);
    if (!given.contains("name")) throw reader.mistake("a queue has no name", "add `name: vision`");
    const Arguments& queue = file.queues.emplace_back(given, team_flags);
    // One admission policy has the rules of them all.
    constexpr int most_in_namespace = 100;
    if (queue.has("namespace") && ++in_namespace[queue.text("namespace")] > most_in_namespace) {
      throw reader.mistake(fmt::format("more than {} queues share namespace {}", most_in_namespace,
                                       queue.text("namespace")),
                           "give some of them another");
    }
  }
  file.platform = read_platform(reader, document);
  return file;
}

}  // namespace slipway::cli
