"""Completion with the Tab key in real shells, and the man page in man."""

import json
import os
import pty
import re
import select
import shutil
import subprocess
import unittest

from tool import TOOL, ToolTest

# What is typed before the Tab key, and the last word after it.
COMPLETIONS = [
    ("ben", "bench"),
    ("run softm", "softmax"),
    ("run matm", "matmul"),
    ("help roi", "roi_align"),
    ("run conv2d --out-c", "--out-channels"),
    ("run softmax --dtype f32,bf", "f32,bf16"),
    ("run softmax --layout=nh", "--layout=nhwc"),
    ("run softmax -b cpu:gen", "cpu:generic"),
    ("run linear --type weights=mx", "weights=mxfp4"),
    ("run softmax --input src=dat", "src=data.npy"),
    ("run pad --mode ref", "reflect"),
    ("bench softmax --cache co", "cold"),
    ("run my", "my cases.json"),
    ("run my\\ cases.json --fail", "--fail-fast"),
    ("run softmax --dump fol", "folder"),
    ("compare -o dat", "data.npy"),
    ("list dev", "devices"),
    ("run conv3d --sha", "--sha"),
]


class Manual(ToolTest):
    def type_into(self, shell, setup):
        (self.folder / "my cases.json").touch()
        (self.folder / "data.npy").touch()
        (self.folder / "folder").mkdir()
        keyboard, terminal = pty.openpty()
        environment = {"PATH": f"{TOOL.parent}:{os.environ['PATH']}", "HOME": str(self.folder), "TERM": "vt100"}
        streams = {"stdin": terminal, "stdout": terminal, "stderr": terminal}
        process = subprocess.Popen(["setsid", "-c", *shell], cwd=self.folder, env=environment, **streams)
        for cleanup in (process.wait, process.kill, lambda: os.close(keyboard), lambda: os.close(terminal)):
            self.addCleanup(cleanup)

        def last_word_of(keys):
            os.write(keyboard, keys.encode())
            screen = ""
            # Keys that come before the prompt would not reach the line editor.
            while not (found := re.search(r"<<(.*)>>.*ready% ", screen, re.S)):
                self.assertTrue(select.select([keyboard], [], [], 120)[0], screen)
                screen += os.read(keyboard, 4096).decode(errors="replace")
            return found[1]

        show = """show() { for last; do :; done; printf '<%s>' "<${last%/}>"; }"""
        last_word_of(f"{setup}; {show}; PS1=ready; PS1+={'%%' if shell[0] == 'zsh' else '%'}' '; show\n")
        for typed, expected in COMPLETIONS:
            with self.subTest(typed):
                self.assertEqual(last_word_of(f"layercheck {typed}\t\x01show \n"), expected)

    def test_bash(self):
        self.type_into(["bash", "--norc", "-i"], "source <(layercheck completion bash)")

    @unittest.skipUnless(shutil.which("zsh"), "no zsh")
    def test_zsh_with_the_script_sourced(self):
        setup = "bindkey -e; autoload compinit; compinit -u -D; source <(layercheck completion zsh)"
        self.type_into(["zsh", "-f", "-i"], setup)

    @unittest.skipUnless(shutil.which("zsh"), "no zsh")
    def test_zsh_with_the_script_installed(self):
        (self.folder / "_layercheck").write_text(self.tool("completion zsh").stdout)
        self.type_into(["zsh", "-f", "-i"], "bindkey -e; fpath+=($PWD); autoload compinit; compinit -u -D")

    def help_pages(self):
        commands = [line.split("\t")[0] for line in self.tool("__complete ''").stdout.splitlines()]
        self.assertIn("run", commands)
        layers = [f"run {layer['name']}" for layer in json.loads(self.tool("list layers --json").stdout)]
        for words in commands + layers:
            yield words, set(re.findall(r"^  (--[a-z-]+)", self.tool(f"{words} --help").stdout, re.M))

    def test_completion_offers_every_flag_of_the_help(self):
        for words, flags in self.help_pages():
            offered = {line.split("\t")[0] for line in self.tool(f"__complete {words} --").stdout.splitlines()}
            self.assertEqual(flags - offered - {"--version"}, set(), words)

    @unittest.skipUnless(shutil.which("man"), "no man")
    def test_the_man_page_shows_every_flag_of_the_help(self):
        page = self.tool("man").stdout
        shown = subprocess.run(["man", "--warnings", "-l", "-"], input=page, capture_output=True, text=True)
        self.assertEqual((shown.returncode, shown.stderr), (0, ""))
        self.assertIn("layercheck run softmax --shape 8x1000", shown.stdout)
        for words, flags in self.help_pages():
            self.assertEqual(flags - set(shown.stdout.split()) - {"--version"}, set(), words)
