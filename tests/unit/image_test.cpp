#include "expect.hpp"
#include "image/dockerignore.hpp"
#include "image/manifest.hpp"
#include "image/reference.hpp"

namespace slipway::image {
namespace {

TEST(Reference, FillsInDockersDefaults) {
  const std::string digest = "sha256:" + std::string(64, 'a');
  const std::pair<std::string, std::string> cases[] = {
      {"python", "docker.io/library/python:latest"},
      {"python:3.10", "docker.io/library/python:3.10"},
      {"me/app:V1", "docker.io/me/app:V1"},
      {"localhost:5000/app", "localhost:5000/app:latest"},
      {"gcr.io/p/app:tag@" + digest, "gcr.io/p/app@" + digest}};
  for (const auto& [text, expected] : cases) EXPECT_EQ(parse_reference(text).text(), expected);
  for (const char* bad : {"", "App", "a:", "a@b", "gcr.io/", "a/../b", "a?b", "a.io#/b"}) {
    EXPECT_REFUSED(parse_reference(bad), "not an image name") << bad;
  }
}

TEST(Reference, OnlyGooglesOwnHostsCountAsGoogle) {
  for (const char* name : {"gcr.io/p/a", "eu.gcr.io/p/a", "us-east5-docker.pkg.dev/p/r/a"}) {
    EXPECT_TRUE(parse_reference(name).is_on_google()) << name;
  }
  for (const char* name : {"notgcr.io/a", "gcr.io.example.com/a", "example.com/gcr.io"}) {
    EXPECT_FALSE(parse_reference(name).is_on_google()) << name;
  }
  EXPECT_EQ(default_repository("example.com:p", "Ann_B"), "gcr.io/example.com/p/annb-runner");
}

TEST(Dockerignore, FollowsDockersRules) {
  const std::tuple<const char*, const char*, bool> cases[] = {{"*.log", "a.log", true},
                                                              {"*.log", "dir/a.log", false},
                                                              {"**/*.log", "a.log", true},
                                                              {"**.log", "dir/deep/a.log", true},
                                                              {"/data/", "data/x/y", true},
                                                              {"./a/../b", "b", true},
                                                              {"a/**/z", "a/z", true},
                                                              {"a/**", "a", false},
                                                              {"# a", "# a", false},
                                                              {"*\n!keep", "keep/x", false},
                                                              {"!keep\n*", "keep", true},
                                                              {"*\n!a\na/b", "a/b/c", true},
                                                              {"\xef\xbb\xbfone\r\n", "one", true},
                                                              {"one\rtwo", "two", true},
                                                              {"  pad  ", "pad", true},
                                                              {"[a-c]?", "bz", true}};
  for (const auto& [rules, path, ignored] : cases) {
    EXPECT_EQ(IgnoreRules(rules).ignores(path), ignored) << rules << " on " << path;
  }
}

TEST(Dockerignore, EntersAnIgnoredFolderOnlyForAnException) {
  const IgnoreRules rules("data\nlogs\n!data/*/keep");
  EXPECT_TRUE(rules.may_keep_something_in("data/a"));
  EXPECT_FALSE(rules.may_keep_something_in("logs"));
}

TEST(Dockerignore, Utf16IsRefusedRatherThanMatchingNothing) {
  EXPECT_REFUSED(IgnoreRules(std::string_view("\xff\xfe.\0e\0n\0v\0", 10)).ignores(".env"),
                 "UTF-16");
}

TEST(Manifest, PicksThePlatformFromAnIndex) {
  const Json index = json(R"({"manifests": [
    {"digest": "w", "platform": {"os": "windows", "architecture": "amd64"}},
    {"digest": "l", "platform": {"os": "linux", "architecture": "amd64"}}]})");
  EXPECT_EQ(pick_platform(index, "amd64"), "l");
  EXPECT_REFUSED(pick_platform(index, "arm64"), "no build for linux/arm64");
  EXPECT_EQ(pick_platform(json(R"({"layers": []})"), "amd64"), std::nullopt);
}

TEST(Manifest, ALayerKeepsTheBasesFormatAndSettings) {
  const Image image = with_layer(
      {R"({"mediaType": "application/vnd.docker.distribution.manifest.v2+json", "layers": [{}]})",
       R"({"config": {"Env": ["A=1"]}, "rootfs": {"diff_ids": ["base"]}})"},
      {{"sha256:z", 9}, "ours"});
  EXPECT_EQ(
      json(image.config),
      json(
          R"({"config": {"Env": ["A=1"], "WorkingDir": "/app"}, "rootfs": {"diff_ids": ["base", "ours"]}})"));
  const Json manifest = json(image.manifest);
  EXPECT_EQ(manifest["config"]["digest"], digest_of(image.config));
  EXPECT_EQ(manifest["layers"][1]["mediaType"],
            "application/vnd.docker.image.rootfs.diff.tar.gzip");
}

}  // namespace
}  // namespace slipway::image
