"use strict";
Object.defineProperty(exports, "__esModule", { value: true });
exports.registerCommands = registerCommands;
const vscode_1 = require("vscode");
const view_1 = require("./view");
function registerCommands(program, focus, output) {
    const report = (text) => {
        output.replace(text);
        output.show(true);
    };
    const actions = {
        "ctxd.explain": async () => {
            report(await program.run("explain", focus.flag()));
        },
        "ctxd.pin": async () => {
            const flag = focus.flag();
            const tokens = await vscode_1.window.showInputBox({
                title: "Pin the context window",
                prompt: "Its size in tokens, such as 200K or 1.05M",
            });
            if (tokens?.trim()) {
                report(await program.run("pin", flag, "--", tokens.trim()));
            }
        },
        "ctxd.unpin": async () => {
            report(await program.run("unpin", focus.flag()));
        },
        "ctxd.pickSession": async () => {
            const sessions = JSON.parse(await program.run("sessions", "--json"));
            const automatic = { label: "Follow the active editor", session: undefined };
            const items = sessions.map(({ session, agent, cwd, line, window: { route } }) => ({
                label: (0, view_1.withoutIcons)(line),
                description: (0, view_1.withoutIcons)([agent, route.model, session].filter(Boolean).join(" · ")),
                detail: (0, view_1.withoutIcons)(cwd ?? ""),
                session,
            }));
            const picked = await vscode_1.window.showQuickPick([automatic, ...items], {
                title: "Pick the session to show",
                matchOnDescription: true,
                matchOnDetail: true,
            });
            if (picked) {
                await focus.pick(picked.session);
            }
        },
    };
    return Object.entries(actions).map(([name, action]) => vscode_1.commands.registerCommand(name, () => action().catch((error) => {
        report(error instanceof Error ? error.message : String(error));
    })));
}
