"use strict";
Object.defineProperty(exports, "__esModule", { value: true });
exports.View = void 0;
exports.withoutIcons = withoutIcons;
const vscode_1 = require("vscode");
const actions = { "ctxd.explain": "Explain", "ctxd.pin": "Pin", "ctxd.pickSession": "Pick a session" };
const backgrounds = {
    warn: "statusBarItem.warningBackground",
    compress: "statusBarItem.errorBackground",
};
function withoutIcons(text) {
    return text.replaceAll("$(", "$\u200b(");
}
function withoutMarkdown(text) {
    return text.replace(/[!-/:-@[-`{-~]/g, "\\$&");
}
function tooltip(status) {
    const rows = (status.details ?? []).map(({ label, value }) => `| ${withoutMarkdown(label)}&emsp; | ${withoutMarkdown(value)} |`);
    const links = Object.entries(actions).map(([command, title]) => `[${title}](command:${command})`);
    const markdown = new vscode_1.MarkdownString(["| | |", "|:--|:--|", ...rows, "", links.join(" · ")].join("\n"));
    markdown.isTrusted = { enabledCommands: Object.keys(actions) };
    return markdown;
}
class View {
    item = vscode_1.window.createStatusBarItem("line", vscode_1.StatusBarAlignment.Right, 100);
    constructor() {
        this.item.name = "ctxd";
        this.item.command = "ctxd.explain";
    }
    show(status) {
        if (!status?.line) {
            this.item.hide();
            return;
        }
        const background = backgrounds[status.level];
        this.item.text = withoutIcons(status.line);
        this.item.tooltip = tooltip(status);
        this.item.backgroundColor = background ? new vscode_1.ThemeColor(background) : undefined;
        this.item.show();
    }
    dispose() {
        this.item.dispose();
    }
}
exports.View = View;
