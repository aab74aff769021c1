"""What is known of programs: which run whatever they are given, and with which options others do."""

import re
from functools import lru_cache

from ledger.domain.matching.shell import Words


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_SHELLS = _names("sh bash zsh dash ksh mksh ash csh tcsh fish nu busybox toybox pwsh powershell cmd wsl")
_INTERPRETERS = _names("""
    python pypy ipython py node nodejs tsx ts-node perl ruby irb php lua luajit tclsh wish expect r rscript julia java
    jshell groovy scala kotlin swift ghci runghc erl elixir iex guile racket sbcl osascript awk gawk mawk nawk sed gsed
    ed ex vi vim nvim emacs nano less more man m4 dc gdb lldb sqlite psql mysql jupyter
""")
_WRAPPERS = _names("""
    env sudo doas su pkexec runuser xargs parallel nohup nice ionice chrt taskset timeout gtimeout time watch stdbuf
    unbuffer setsid flock chroot unshare nsenter bwrap firejail strace ltrace valgrind perf hyperfine script tmux screen
    ssh mosh nc ncat socat at batch crontab systemd-run launchctl open xdg-open start caffeinate arch direnv dotenv entr
    nodemon proxychains torsocks fakeroot xvfb-run nix-shell ld.so attention claude codex codebuddy opencode
""")
# These change what the rest of the line means, or evaluate their arguments.
_BUILT_IN = _names("""
    . : source eval exec command builtin cd pushd popd export declare typeset local readonly set unset shopt setopt
    alias hash trap read mapfile readarray printf print test let enable wait jobs getopts compgen complete fc bind
    history coproc noglob nocorrect repeat emulate
    if then else elif fi for while until do done case esac select function in
""")
_RUNS_ANYTHING = _SHELLS | _INTERPRETERS | _WRAPPERS | _BUILT_IN
_MODULES_THAT_RUN_ANYTHING = _names("pdb timeit code runpy trace cprofile profile asyncio idlelib ipython pip sqlite3")

_JAVASCRIPT = "exec x dlx create init explore config set edit node eval repl"
_CONTAINERS = "run exec create compose container debug"
SUBCOMMANDS_THAT_RUN_ANYTHING = {
    "git": _names("""
        config difftool mergetool bisect submodule filter-branch for-each-repo hook instaweb web--browse send-email
        daemon credential help merge-index remote-ext maintenance
    """),
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun", "deno"), _names(_JAVASCRIPT)),
    **dict.fromkeys(("docker", "podman", "docker-compose", "kubectl"), _names(_CONTAINERS)),
    **dict.fromkeys(
        ("uv", "poetry", "pipenv", "pdm", "hatch", "pipx", "conda", "mamba"), _names("run tool shell env config")
    ),
    **dict.fromkeys(("bundle", "mise", "nix", "rustup", "composer"), _names("exec run x shell develop config")),
    **dict.fromkeys(("pip", "apt", "apt-get", "brew", "gem", "cargo", "dotnet"), _names("install exec sh ruby tool")),
    "go": _names("run tool env install"),
    "gh": _names("alias extension codespace config"),
    "systemctl": _names("link edit"),
}
"""A rule for one of these programs has to name a subcommand, and none of these."""
_LAUNCHERS = {
    *((program, "run") for program in ("uv", "poetry", "pipenv", "pdm")),
    *((program, "exec") for program in ("bundle", "pnpm", "npm", "yarn")),
    ("npx",), ("bunx",), ("uvx",), ("pnpx",),
}  # fmt: skip

_RUN_PROJECT_CODE = _names("""
    make gmake just task rake ninja cmake bazel gradle mvn sbt mix npm pnpm yarn bun deno cargo go dotnet composer tox
    nox pytest jest vitest mocha rspec phpunit eslint prettier mypy pylint vite webpack next playwright pre-commit
    python pip uv poetry pipenv pdm hatch bundle npx bunx uvx pnpx docker podman
""")
_GIT_RUNS_HOOKS = _names("commit push merge pull rebase checkout switch am cherry-pick revert clone worktree")

# Long options by which a program runs another, loads code or settings, or writes where it is told to.
_RISKY_PARTS = re.compile(
    "exec|cmd|command|program|shell|editor|pager|ext-diff|textconv|-pack$|^pre$|-bin$|output|config|eval|hook|plugin"
    "|require|import|loader|^rsh$|tool|template|script|action|wrapper|options|^ok|^delete$|^fprint|^fls$|rsync-path"
    "|makefile|^file$|prefix|^cwd$|^dir|manifest|git-dir|work-tree|strategy|^call$|^package$|ldflags"
).search
# Git and GNU programs take any start of an option's name.
_ABBREVIATED = _names("""
    upload-pack receive-pack exec output ext-diff textconv config template open-files-in-pager strategy compress-program
    use-compress-program to-command checkpoint-action rsh-command rmt-command info-script new-volume-script eval file
    makefile directory filter diff-program strip-program editor
""")
_RISKY_LETTERS = {
    "make": "fECI", "gmake": "fECI", "tar": "IF", "rsync": "e", "scp": "SFoJD", "sftp": "SFoD", "sort": "o",
    "fd": "xX", "zip": "T", "pytest": "pco", "npx": "cp", "curl": "KoO", "wget": "eO", "just": "cf", "cmake": "EPD",
    "gcc": "B", "cargo": "Z", "tree": "o",
}  # fmt: skip
_GIT_LETTERS = {"grep": "O", "rebase": "xs", "merge": "s", "pull": "s", "clone": "uc", "ls-remote": "u", "archive": "o"}
_TAKE_NO_OPTIONS = _names("echo true false")
_GIT_OPTIONS_WITH_A_VALUE = ("-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env")


@lru_cache(1024)
def name_of(program: str) -> str:
    """`/usr/bin/Python3.12` is `python`."""
    return re.sub(r"(?<=[a-z])[-\d.]*(\.(exe|cmd|bat))?$", "", program.rpartition("/")[2].lower())


def without_git_options(words: Words) -> Words:
    """`git -C dir push` is a `git push`."""
    rest = list(words[1:])
    while name_of(words[0]) == "git" and rest and rest[0].startswith("-"):
        del rest[: 2 if rest[0] in _GIT_OPTIONS_WITH_A_VALUE else 1]
    return (words[0], *rest)


def launched_by(words: Words) -> Words | None:
    """The rest of `uv run pytest` or `python -m pytest`."""
    name = name_of(words[0])
    if name == "python" and words[1:2] == ("-m",):
        return words[2:]
    return next((words[len(each) :] for each in _LAUNCHERS if (name, *words[1 : len(each)]) == each), None)


def lets_anything_run(words: Words) -> bool:
    """Whether further words could make these run any program."""
    name = name_of(words[0])
    if (rest := launched_by(words)) is not None:
        is_a_runner = name == "python" and rest and rest[0].lower() in _MODULES_THAT_RUN_ANYTHING
        return not rest or rest[0].startswith("-") or bool(is_a_runner) or lets_anything_run(rest)
    if name in SUBCOMMANDS_THAT_RUN_ANYTHING:
        subcommand = words[3:4] if (name, *words[1:2]) == ("git", "-C") else words[1:2]
        if not subcommand or subcommand[0][:1] in "-+" or subcommand[0] in SUBCOMMANDS_THAT_RUN_ANYTHING[name]:
            return True
        if name in ("yarn", "pnpm", "bun", "deno"):  # they also run programs and files by name
            return name_of(subcommand[0]) in _RUNS_ANYTHING - {"test", "start", "watch"} or words[1:] == ("run",)
    is_a_script = words[0].startswith("./")
    return (name in _RUNS_ANYTHING or words[0].lower() in _RUNS_ANYTHING) and not is_a_script


def _is_risky(name: str, letters: str, word: str) -> bool:
    if not word.startswith("-"):
        return "::" in word if name == "git" else name in ("make", "gmake", "just") and "=" in word
    option = word.lstrip("-").partition("=")[0].lower()
    if word.startswith("--"):
        return bool(option and (_RISKY_PARTS(option) or any(each.startswith(option) for each in _ABBREVIATED)))
    return bool(_RISKY_PARTS(option)) or any(letter in word for letter in letters)


def words_to_name(words: Words) -> int:
    """How many of a command's words a rule must spell out, so that it includes every risky option."""
    program = words
    while rest := launched_by(program):
        program = rest
    name = name_of(program[0])
    if name in _TAKE_NO_OPTIONS:
        return 1
    letters = _RISKY_LETTERS.get(name, "")
    if name == "git":
        letters = _GIT_LETTERS.get("".join(without_git_options(program)[1:2]), "")
    if name == "tar" and not "".join(program[1:2]).startswith("-") and set("".join(program[1:2])) & set(letters):
        return len(words)
    return 1 + max((n for n in range(1, len(words)) if _is_risky(name, letters, words[n])), default=0)


def runs_project_code(words: Words) -> bool:
    name = name_of(words[0])
    is_in_project = "/" in words[0] and not words[0].startswith(("/usr/", "/bin/"))
    has_hooks = name == "git" and not _GIT_RUNS_HOOKS.isdisjoint(without_git_options(words)[1:2])
    return name in _RUN_PROJECT_CODE or is_in_project or has_hooks
