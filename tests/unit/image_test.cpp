#include <fmt/format.h>

#include <set>

#include "base/text.hpp"
#include "decide/image/git_files.hpp"
#include "decide/image/hazards.hpp"
#include "decide/image/ignore.hpp"
#include "decide/image/layering.hpp"
#include "decide/image/logins.hpp"
#include "decide/image/manifest.hpp"
#include "decide/image/reference.hpp"
#include "decide/image/selection.hpp"
#include "expect.hpp"

namespace slipway::image {
namespace {

TEST(Reference, FillsInDockersDefaults) {
  const std::string digest = "sha256:" + std::string(64, 'a');
  const std::pair<std::string, std::string> cases[] = {
      {"python", "docker.io/library/python:latest"},
      {"python:3.10", "docker.io/library/python:3.10"},
      {"me/app:V1", "docker.io/me/app:V1"},
      {"index.docker.io/python", "docker.io/library/python:latest"},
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
    EXPECT_EQ(IgnoreRules(rules).ignores(split(path, '/')), ignored) << rules << " on " << path;
  }
}

TEST(Selection, EntersAnIgnoredFolderOnlyForAnException) {
  const Rules rules{.includes = parse_includes({"out/best/*"}),
                    .dockerignore = IgnoreRules("data\nlogs\nout\n!data/*/keep")};
  const auto enters = [&](const char* name) {
    return Sieve(rules, GitFolder()).judge({name, true}).is_worth_entering;
  };
  for (const char* name : {"data", "out", "src"}) EXPECT_TRUE(enters(name)) << name;
  for (const char* name : {"logs", ".git", ".venv"}) EXPECT_FALSE(enters(name)) << name;
}

TEST(Gitignore, ALineWithNoNameMatchesNothing) {
  for (const char* line : {"!", "!/", "/", "//", " ", "a//b"}) {
    EXPECT_TRUE(parse_gitignore(line, "f").empty()) << line;
  }
}

TEST(Gitignore, ManyWildcardsDoNotBacktrack) {
  std::string line;
  for (int i = 0; i < 50; ++i) line += "**/a/";
  Parts path(49, "a");
  path.resize(200, "b");
  EXPECT_FALSE(parse_git_pattern(line + "b")->matches(path, false));
}

TEST(GitConfig, IsReadAsGitReadsIt) {
  const auto settings = parse_git_config(
      "; a\r\n[Core] ignoreCase\n\texcludesFile = \"~/a #b\" c\\\n d # e\n"
      "[includeIf \"gitdir:~/W]/\"]\npath=p");
  ASSERT_EQ(settings.size(), 3U);
  EXPECT_EQ(settings[0].key + "=" + settings[0].value, "core.ignorecase=true");
  EXPECT_EQ(settings[1].key + "=" + settings[1].value, "core.excludesfile=~/a #b c d");
  EXPECT_EQ(settings[2].key + "=" + settings[2].value, "includeif.gitdir:~/W]/.path=p");
}

TEST(GitIndex, OneThatIsCutShortIsRefused) {
  const auto none = [](const std::string&) { return std::string(); };
  EXPECT_REFUSED(tracked_paths(std::string_view("DIRC\0\0\0\2\xff\0\0\1", 12), 20, none),
                 "damaged");
}

TEST(Dockerignore, Utf16IsRefusedRatherThanMatchingNothing) {
  EXPECT_REFUSED(IgnoreRules(std::string_view("\xff\xfe.\0e\0n\0v\0", 10)).negations(), "UTF-16");
}

TEST(Manifest, PicksThePlatformFromAnIndex) {
  const Json index = json(R"({"manifests": [
    {"digest": "w", "platform": {"os": "windows", "architecture": "amd64"}},
    {"digest": "l", "platform": {"os": "linux", "architecture": "amd64"}}]})");
  EXPECT_EQ(pick_platform(index, "amd64"), "l");
  EXPECT_REFUSED(pick_platform(index, "arm64"), "no build for linux/arm64");
  EXPECT_EQ(pick_platform(json(R"({"layers": []})"), "amd64"), std::nullopt);
}

TEST(Manifest, PrefersTheBuildThatEveryProcessorRuns) {
  const Json index = json(R"({"manifests": [
    {"digest": "attestation", "platform": {"os": "unknown", "architecture": "unknown"}},
    {"digest": "v4", "platform": {"os": "linux", "architecture": "amd64", "variant": "v4"}},
    {"digest": "plain", "platform": {"os": "linux", "architecture": "amd64"}},
    {"digest": "arm", "platform": {"os": "linux", "architecture": "arm64", "variant": "v9"}}]})");
  EXPECT_EQ(pick_platform(index, "amd64"), "plain");
  EXPECT_EQ(pick_platform(index, "arm64"), "arm");
  EXPECT_EQ(pick_platform(json(R"({"manifests": [{"digest": "inner"}]})"), "amd64"), "inner");
}

TEST(Manifest, ALayerKeepsTheBasesFormatAndSettings) {
  const Image image = with_layers(
      {R"({"mediaType": "application/vnd.docker.distribution.manifest.v2+json", "layers": [{}]})",
       R"({"config": {"Env": ["A=1"]}, "rootfs": {"diff_ids": ["base"]}})"},
      {Layer{{"sha256:z", 9}, "ours"}});
  EXPECT_EQ(
      json(image.config),
      json(
          R"({"config": {"Env": ["A=1"], "WorkingDir": "/app"}, "rootfs": {"diff_ids": ["base", "ours"]}})"));
  const Json manifest = json(image.manifest);
  EXPECT_EQ(manifest["config"]["digest"], digest_of(image.config));
  EXPECT_EQ(manifest["layers"][1]["mediaType"],
            "application/vnd.docker.image.rootfs.diff.tar.gzip");
}

TEST(Manifest, AProgramsImageStartsItAndSaysWhichLayersAreNotCompressed) {
  const Image image = with_layers({"{}", R"({"config": {"Env": ["A=1"], "User": "65532"}})"},
                                  {Layer{{"same", 9}, "same"}, Layer{{"z", 9}, "tar"}},
                                  Landing::app, {"/p", {"B=2"}});
  EXPECT_EQ(json(image.config)["config"], json(R"({"Env": ["A=1", "B=2"], "User": "65532",
    "Entrypoint": ["/p"], "WorkingDir": "/app"})"));
  const Json layers = json(image.manifest)["layers"];
  EXPECT_EQ(layers[0]["mediaType"], "application/vnd.oci.image.layer.v1.tar");
  EXPECT_EQ(layers[1]["mediaType"], "application/vnd.oci.image.layer.v1.tar+gzip");
}

using namespace std::chrono_literals;

Entries a_large_tree() {
  Entries entries;
  entries.reserve(2080);
  for (int i = 0; i < 2000; ++i)
    entries.push_back({.path = fmt::format("src/{}/{}.py", i / 20, i), .size = 10'000});
  for (int i = 0; i < 40; ++i) {
    entries.push_back({.path = fmt::format("src/0/{}.png", i), .size = 1 << 20});
    entries.push_back({.path = fmt::format("src/0/{}.ckpt", i), .size = 50 << 20});
  }
  return entries;
}

std::int64_t bytes_to_upload_again(const Entries& before, const Entries& after) {
  std::set<std::string> pushed;
  for (const Entries& layer : split_into_layers(before, 7)) pushed.insert(fingerprint(layer));
  std::int64_t bytes = 0;
  for (const Entries& layer : split_into_layers(after, 7)) {
    if (pushed.contains(fingerprint(layer))) continue;
    for (const Entry& entry : layer) bytes += entry.size;
  }
  return bytes;
}

TEST(Layering, AChangeOfSourceCostsAShareOfTheSourceAlone) {
  const std::pair<const char*, void (*)(Entries&)> changes[] = {
      {"grown", [](Entries& e) { e[0].size += 1; }},
      {"edited with its time put back", [](Entries& e) { e[0].changed += 1ns; }},
      {"replaced", [](Entries& e) { e[0].inode += 1; }},
      {"made executable", [](Entries& e) { e[0].kind = Entry::Kind::executable; }},
      {"renamed", [](Entries& e) { e[0].path += "x"; }},
      {"removed", [](Entries& e) { e.erase(e.begin()); }},
      {"added", [](Entries& e) { e.insert(e.begin(), {.path = "a.py", .size = 5}); }}};
  EXPECT_EQ(bytes_to_upload_again(a_large_tree(), a_large_tree()), 0);
  for (const auto& [name, change] : changes) {
    Entries after = a_large_tree();
    change(after);
    const auto bytes = bytes_to_upload_again(a_large_tree(), after);
    EXPECT_TRUE(bytes > 0 && bytes < 5'000'000) << name << ": " << bytes;
  }
}

TEST(Layering, StaysWithinWhatARuntimeCanMount) {
  EXPECT_EQ(split_into_layers({}, 7).size(), 1U);
  EXPECT_EQ(split_into_layers({{.path = "a/1"}, {.path = "b/2"}, {.path = "3"}}, 7).size(), 1U);
  EXPECT_LE(split_into_layers(a_large_tree(), 105).size(), 20U);
  EXPECT_EQ(split_into_layers(a_large_tree(), 106).size(), 3U);
}

TEST(Layering, AFileThatCouldStillChangeWithinItsTickIsNotTrusted) {
  EXPECT_FALSE(is_settled({.changed = 100s + 1ms}, 100s + 9ms));
  EXPECT_TRUE(is_settled({.changed = 100s + 1ms}, 101s));
  EXPECT_FALSE(is_settled({.changed = 100s}, 101s + 900ms)) << "a clock of whole seconds";
  EXPECT_TRUE(is_settled({.changed = 100s}, 104s));
  EXPECT_FALSE(is_settled({.changed = 200s + 1ms}, 100s)) << "a server whose clock is ahead";
}

TEST(Hazards, TellsAKeyFromCodeThatMentionsOne) {
  const std::string line(64, 'M');
  const std::tuple<const char*, std::string, bool> cases[] = {
      {"id", "-----BEGIN OPENSSH PRIVATE KEY-----\r\n" + line, true},
      {"sa.json", R"({"private_key": "-----BEGIN PRIVATE KEY-----\n)" + line, true},
      {"me.asc", "-----BEGIN PGP PRIVATE KEY BLOCK-----\n\n" + line, true},
      {"adc.json", R"({"refresh_token": "1", "type": "authorized_user"})", true},
      {"tls.pem", "-----BEGIN EC PRIVATE KEY-----\nAA", true},
      {"config", "    client-key-data: " + line, true},
      {"ca.pem", "-----BEGIN CERTIFICATE-----\n" + line, false},
      {"id.pub", "-----BEGIN PUBLIC KEY-----\n" + line, false},
      {"pem.py", "HEADER = '-----BEGIN PRIVATE KEY-----'\nreturn parse(HEADER)", false}};
  for (const auto& [path, start, is_key] : cases)
    EXPECT_EQ(looks_like_private_key(path, start), is_key) << path;
}

TEST(Hazards, FindsAnIndexsLoginInAnyFile) {
  const std::string list = "a @ https://me:hunter2hunter2@h.example/a.tar.gz\n";
  std::string wide = "\xff\xfe";
  for (const char letter : list) wide += {letter, '\0'};
  for (const std::string name :
       {"requirements.txt", "requirements.txt~", "requirements.txt.bak", "a/.requirements.txt.swp",
        "a/pyproject.toml.orig", "#uv.lock#", "requirements/dev.in.~2~"}) {
    EXPECT_TRUE(holds_credentials(name, list)) << name;
    EXPECT_TRUE(holds_credentials(name, wide)) << name;
    EXPECT_FALSE(holds_credentials(name, "-i https://${A}:${B}@h.example/simple")) << name;
  }
  for (const char* text : {"RUN pip install -i https://me:hunter2@h.example/py a",
                           "export UV_INDEX='a=https://__token__:pypi-Ab1@h.example'",
                           "url = \"https://0123456789abcdef01234:@h.example/simple/\"",
                           "a @ git+https://0123456789abcdef01234@h.example/a.git"})
    EXPECT_TRUE(holds_credentials("notes", text)) << text;
  // Code and manuals must still be shipped.
  for (const char* text : {"proxy = 'http://me:hunter2@h.example'", "pip install git+ssh://git@h/a",
                           "pip install a\nconnect('postgres://me:hunter2@h.example/db')",
                           "--index-url https://oauth2accesstoken@h.example/simple",
                           "--index-url https://user:password@h.example/simple",
                           "--index-url https://me:YOUR_TOKEN@h.example/simple",
                           "--index-url https://<user>:<token>@h.example/simple",
                           "f'https://me:{token}@h.example/simple'", "://", "://:@"})
    EXPECT_FALSE(holds_credentials("a.py", text)) << text;
  EXPECT_EQ(hazard_in_name("", "secrets.yaml.bak", false), Omission::credentials);
}

TEST(Hazards, NamesWhatMakesAFolderLarge) {
  const Entries modest = {{.path = "model", .size = 99 << 20}};
  const Entries many(30, {.path = ".git/pack", .size = 50 << 20});
  EXPECT_EQ(size_warning({&modest}), "");
  EXPECT_TRUE(size_warning({&modest, &many}).contains("1.6 GiB, of which .git is 1.5 GiB"));
}

TEST(Logins, AreFoundByTheRegistrysWholeName) {
  // "YTpiOmMK" is "a:b:c" and a line break.
  const char* config = R"({"credsStore": "store", "credHelpers": {"h.io": "own", "p.io": ""},
    "auths": {"https://index.docker.io/v1/": {"auth": "YTpiOmMK"},
              "http://Old.io:5000/v2/": {"username": "u", "password": "p"}}})";
  const auto entry = [&](const char* registry) { return find_docker_entry(config, "f", registry); };
  EXPECT_EQ(entry("docker.io").login.user, "a");
  EXPECT_EQ(entry("docker.io").login.password, "b:c");
  EXPECT_EQ(entry("docker.io").server, "https://index.docker.io/v1/");
  EXPECT_EQ(entry("old.io:5000").login.password, "p");
  for (const char* other : {"old.io", "old.io:500", "my.docker.io", "docker.io.example.com"})
    EXPECT_TRUE(entry(other).login.empty()) << other;
  EXPECT_EQ(entry("h.io").helper, "own");
  EXPECT_EQ(entry("p.io").helper, "");
  EXPECT_EQ(entry("any.io").helper, "store");
}

TEST(Logins, ABrokenConfigIsNamed) {
  EXPECT_TRUE(find_docker_entry("\xef\xbb\xbf\r\n", "f", "a.io").login.empty());
  EXPECT_REFUSED(find_docker_entry("{,}", "f", "a.io"), "not a JSON object");
  EXPECT_REFUSED(find_docker_entry(R"({"auths": {"a.io": {"auth": "u:p"}}})", "f", "a.io"),
                 "docker login a.io");
  EXPECT_REFUSED(find_docker_entry(R"({"credsStore": "../x"})", "f", "a.io"), "slash");
}

TEST(Logins, GoOnlyToTheRegistrysOwnTokenService) {
  const std::tuple<const char*, const char*, bool> cases[] = {
      {"https://registry-1.docker.io", "https://auth.docker.io", true},
      {"https://registry.gitlab.com", "https://gitlab.com", true},
      {"https://git.example.com:5050", "https://git.example.com", true},
      {"https://ghcr.io", "https://ghcr.io", true},
      {"https://ghcr.io", "http://ghcr.io", false},
      {"https://ghcr.io", "https://quay.io", false},
      {"https://registry.gitlab.com", "https://notgitlab.com", false},
      {"https://10.0.0.1", "https://11.0.0.1", false},
      {"http://127.0.0.1:1", "http://127.0.0.1:2", false}};
  for (const auto& [registry, service, trusted] : cases)
    EXPECT_EQ(is_own_token_service(registry, service), trusted) << registry << " " << service;
}

}  // namespace
}  // namespace slipway::image
