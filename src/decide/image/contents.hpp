#pragma once

#include "base/json.hpp"
#include "decide/image/hazards.hpp"

// Telling the user what a folder ships.
namespace slipway::image {

struct LeftOut {
  // A folder's path ends in a slash, and stands for all that is in it.
  std::string path;
  Omission omission{};
};

struct Contents {
  Entries entries;
  std::vector<LeftOut> left_out;

  // For the files that turned out to hold a key when they were read.
  void leave_out_keys(std::vector<std::string> paths);
  // For files that land in /, where a folder would take the place of the base image's own. Leaves
  // out bin and tmp, as gcluster does, and throws a usage error for the other such folders.
  void fit_to_root();
};

// One line; empty if nothing was left out.
std::string left_out_line(const Contents& contents, std::string_view of_what = "the image");

// Every path, for a dry run.
std::string to_text(const Contents& contents);
Json to_json(const Contents& contents);

}  // namespace slipway::image
