"use strict";
Object.defineProperty(exports, "__esModule", { value: true });
exports.activate = activate;
const vscode_1 = require("vscode");
const client_1 = require("./client");
const commands_1 = require("./commands");
const focus_1 = require("./focus");
const program_1 = require("./program");
const view_1 = require("./view");
function activate(context) {
    const output = vscode_1.window.createOutputChannel("ctxd");
    const program = new program_1.Program(context.extensionPath);
    const view = new view_1.View();
    let lastProblem;
    const client = new client_1.Client({
        show(status, problem) {
            view.show(status);
            if (problem && problem !== lastProblem) {
                output.appendLine(problem);
            }
            lastProblem = problem;
        },
        startDaemon() {
            program.startDaemon();
        },
    });
    const focus = new focus_1.Focus((query) => {
        client.follow(query);
    });
    const refresh = () => void focus.refresh();
    context.subscriptions.push(client, view, output, ...(0, commands_1.registerCommands)(program, focus, output), vscode_1.window.onDidChangeActiveTextEditor(refresh), vscode_1.workspace.onDidChangeConfiguration(refresh));
    refresh();
}
