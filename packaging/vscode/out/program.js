"use strict";
Object.defineProperty(exports, "__esModule", { value: true });
exports.Program = void 0;
const node_child_process_1 = require("node:child_process");
const promises_1 = require("node:fs/promises");
const node_path_1 = require("node:path");
const vscode_1 = require("vscode");
const timeoutMs = 30_000;
class Program {
    extensionPath;
    starting = false;
    constructor(extensionPath) {
        this.extensionPath = extensionPath;
    }
    async run(...args) {
        const program = await this.locate();
        return new Promise((resolve, reject) => {
            (0, node_child_process_1.execFile)(program, args, { cwd: "/", timeout: timeoutMs }, (error, stdout, stderr) => {
                if (error) {
                    reject(new Error(stderr.trim() || error.message));
                }
                else {
                    resolve(stdout);
                }
            }).stdin?.end();
        });
    }
    startDaemon() {
        const allowed = vscode_1.workspace.getConfiguration("ctxd").get("autostart") && process.env.CTXD_AUTOSTART !== "0";
        if (allowed && !this.starting) {
            this.starting = true;
            const done = () => (this.starting = false);
            this.run("start").then(done, done);
        }
    }
    async locate() {
        const chosen = vscode_1.workspace.getConfiguration("ctxd").get("program");
        if (chosen && !(0, node_path_1.isAbsolute)(chosen)) {
            throw new Error("The setting ctxd.program must be an absolute path.");
        }
        return chosen || this.installer().catch(() => "ctxd");
    }
    async installer() {
        const program = (await (0, promises_1.readFile)((0, node_path_1.join)(this.extensionPath, "ctxd-program"), "utf8")).trimEnd();
        await (0, promises_1.access)(program, promises_1.constants.X_OK);
        return program;
    }
}
exports.Program = Program;
