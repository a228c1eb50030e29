"use strict";
Object.defineProperty(exports, "__esModule", { value: true });
exports.Focus = void 0;
const promises_1 = require("node:fs/promises");
const node_os_1 = require("node:os");
const node_path_1 = require("node:path");
const vscode_1 = require("vscode");
class Focus {
    onChange;
    directory;
    query = {};
    session;
    constructor(onChange) {
        this.onChange = onChange;
    }
    async pick(session) {
        this.session = session;
        await this.refresh();
    }
    async refresh() {
        const file = vscode_1.window.activeTextEditor?.document.uri;
        const fallback = this.directory ?? vscode_1.workspace.workspaceFolders?.[0]?.uri.fsPath ?? (0, node_os_1.homedir)();
        const directory = file?.scheme === "file" ? (0, node_path_1.dirname)(file.fsPath) : fallback;
        this.directory = directory;
        const cwd = await (0, promises_1.realpath)(directory).catch(() => directory);
        if (directory !== this.directory) {
            return;
        }
        const format = vscode_1.workspace.getConfiguration("ctxd").get("format") || process.env.CTXD_FORMAT;
        this.query = this.session ? { session: this.session, format } : { cwd, home: process.env.HERMES_HOME, format };
        this.onChange(this.query);
    }
    flag() {
        return this.session ? `--session=${this.session}` : `--cwd=${this.query.cwd ?? (0, node_os_1.homedir)()}`;
    }
}
exports.Focus = Focus;
