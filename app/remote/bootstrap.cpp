#include "app/remote/bootstrap.hpp"

#include <random>

#include "app/runner/line_buffer.hpp"
#include "app/runner/scheduler.hpp"
#include "core/error.hpp"

namespace layercheck::remote {
namespace {

/// Goes to the first folder that is the user's own, can be written to, and lets programs run. The quotes in `lc_say`
/// keep a terminal's echo from passing for an answer.
constexpr std::string_view kFindCache = R"sh(
lc_say() { echo; echo "layercheck" says "$@"; }
[ ! -t 0 ] && [ ! -t 1 ] || { lc_say terminal; exit; }
umask 077
lc_fits() (
  case $1 in *[:\;]*) echo "$1: a library path cannot hold : or ;"; exit 1;; esac
  mkdir -p "$1" && cd "$1" && [ -O . ] || exit
  echo exit > "$lc_draft" && chmod 700 "$lc_draft" && { "./$lc_draft"; [ $? != 126 ]; }
  lc_status=$?; rm -f "$lc_draft"; exit $lc_status
)
lc_use() { lc_fits "$1" && cd "$1"; }
lc_use_below() { [ -d "$1" ] && [ ! -h "$1/$2" ] && lc_use "$1/$2"; }
lc_shared=layercheck-remote-${USER:-${LOGNAME:-cache}}
if [ -n "${LAYERCHECK_REMOTE_CACHE:-}" ]; then lc_use "$LAYERCHECK_REMOTE_CACHE"; else
  lc_use_below "${XDG_CACHE_HOME:-}" layercheck/remote || lc_use_below "${HOME:-}" .cache/layercheck/remote ||
  lc_use_below "${TMPDIR:-}" "$lc_shared" || lc_use_below /data/local/tmp "$lc_shared" ||
  lc_use_below /tmp "$lc_shared" || lc_use_below /var/tmp "$lc_shared" || lc_use_below /dev/shm "$lc_shared" ||
  lc_use_below . "$lc_shared"
fi || { lc_say homeless; exit; }
trap 'rm -f "$lc_draft"' EXIT
trap exit HUP PIPE TERM
lc_say ready "$(uname -m)" ${LAYERCHECK_EMULATOR:+emulated}
)sh";

class ShellTalk {
 public:
  ShellTalk(Pipes& streams, double seconds_allowed) : streams_(streams), seconds_allowed_(seconds_allowed) {}

  /// Sends text, and returns the words of the next answer. Throws `Failure`.
  template <class Failure = LinkLost>
  Words ask(std::string_view text, const std::string& activity, double patience = 1) {
    printed_.clear();
    streams_.write(text);
    for (Stopwatch idle; !was_interrupted();) {
      const std::size_t unsent = streams_.unsent_bytes();
      const Received received = streams_.read();
      if (streams_.unsent_bytes() < unsent) idle = {};
      lines_.append(received.replies);
      printed_ += received.printed;
      while (const std::optional<std::string> line = lines_.take_line()) {
        const std::size_t mark = line->find(kAnswerMark);
        if (mark != std::string::npos)
          return split(replace_all(line->substr(mark + kAnswerMark.size()), '\r', ' '), ' ');
        printed_ += *line + "\n";
      }
      if (received.is_over) throw Failure(explain("the command ended while " + activity));
      if (idle.seconds() > patience * seconds_allowed_ || printed_.size() + lines_.size() > kMostPrinted)
        throw Failure(explain(fmt::format("no answer within {:.0f} s while {}", idle.seconds(), activity)));
      if (std::vector<pollfd> watched; !streams_.watch(watched)) wait_for(watched, 0.1);
    }
    throw LinkLost("interrupted");
  }

  std::string explain(std::string what) { return with_printed(std::move(what), printed_ + lines_.take_rest()); }
  std::string take_rest() { return lines_.take_rest(); }

 private:
  static constexpr std::size_t kMostPrinted = 16 << 20;

  Pipes& streams_;
  double seconds_allowed_;
  LineBuffer lines_;
  std::string printed_;
};

/// A shell reads ahead, so the bytes go only once `head` is due. The file gets its name from a command that follows
/// them in the stream, so one that was cut short never does. After a failure the shell must not read on.
void upload_by_shell(ShellTalk& shell, const Path& file, const std::string& key, bool trusts_cache) {
  constexpr double kPatienceForBuffers = 4;  // ssh takes megabytes at once, however slow the link is.
  const std::string activity = "sending " + file.filename().string();
  const std::string target = shell_word("files/" + key);
  if (trusts_cache && shell.ask(fmt::format("[ -s {} ] && lc_say has || lc_say lacks\n", target), activity)[0] == "has")
    return;
  std::string bytes;
  for_each_block(file, [&](std::string_view block) { bytes += block; });
  shell.ask(fmt::format("lc_say go; head -c {} > \"$lc_draft\" && lc_say got || exit\n", bytes.size()), activity);
  shell.ask(bytes, activity, kPatienceForBuffers);
  shell.ask(fmt::format("mkdir -p {} && chmod 500 \"$lc_draft\" && mv -f \"$lc_draft\" {} && lc_say kept || exit\n",
                        shell_word("files/" + Path(key).parent_path().string()), target),
            activity);
}

InputError wrong_architecture(const Bundle& bundle, const std::string& arch) {
  const std::string wanted = arch == "armv8l" || arch == "arm64" ? "aarch64" : arch;
  const std::string problem = fmt::format("the device is {}, and {} is for {}", arch, bundle.name(), bundle.arch());
  if (wanted != "aarch64" && wanted != "x86_64")
    return InputError("--remote: {}; scripts/make-bundle.sh makes bundles for aarch64 and x86_64 only", problem);
  return InputError(
      "--remote: {0}. In layercheck's sources, run `scripts/make-bundle.sh {1} DIR`, and give --remote-bundle DIR",
      problem, wanted);
}

std::string agent_line(const Route& route, const std::map<Path, std::string>& keys) {
  Words folders;
  for (const auto& entry : keys) folders.push_back("files" / Path(entry.second).parent_path());
  return fmt::format("exec ${{LAYERCHECK_EMULATOR:-}} {} --library-path {} {} agent {}\n",
                     shell_word("files/" + keys.at(route.bundle.loader_place())), join(folders, ":"),
                     shell_word("files/" + keys.at(kProgramPlace)), route.silence_limit());
}

}  // namespace

std::string cache_key(const Path& file, const Path& name, const std::function<void()>& meanwhile) {
  return content_name(file, meanwhile) / name;
}

std::string start_agent(Pipes& streams, const Route& route, const std::map<Path, std::string>& keys,
                        bool trusts_cache) {
  ShellTalk shell(streams, route.login_limit());
  const Words device =
      shell.ask<NoShell>(fmt::format("lc_draft=draft-{}{}", std::random_device()(), kFindCache), "logging in");
  if (device[0] == "terminal")
    throw InputError("--remote: the command gives a terminal, which garbles files; leave out its -t");
  if (device[0] != "ready") {
    throw LinkLost(shell.explain(
        "the device has no folder of this user's in which programs may run; name one in its LAYERCHECK_REMOTE_CACHE"));
  }
  const std::string arch = device.size() > 1 ? device[1] : "";
  const bool is_foreign = !arch.empty() && arch != route.bundle.arch() && device.back() != "emulated";
  // A bundle that the user chose is tried anyway: the device's kernel may have an emulator, or a 64-bit mode.
  if (is_foreign && route.bundle.is_running_program()) throw wrong_architecture(route.bundle, arch);
  for (const auto& [place, file] : route.bundle.core()) upload_by_shell(shell, file, keys.at(place), trusts_cache);
  try {
    if (shell.ask<NoAgent>(agent_line(route, keys), "starting layercheck").back() != std::to_string(kLinkVersion))
      throw InputError("--remote: {} is of another release; make it again", route.bundle.name());
  } catch (const NoAgent&) {
    if (is_foreign) throw wrong_architecture(route.bundle, arch);
    throw;
  }
  return shell.take_rest();
}

}  // namespace layercheck::remote
