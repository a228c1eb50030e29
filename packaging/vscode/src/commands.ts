import { commands, type Disposable, type OutputChannel, window } from "vscode";
import type { Focus } from "./focus";
import type { Program } from "./program";
import type { Status } from "./protocol";
import { withoutIcons } from "./view";

/** Registers the commands. Their output goes to a channel, which shows only text. */
export function registerCommands(program: Program, focus: Focus, output: OutputChannel): Disposable[] {
  const report = (text: string) => {
    output.replace(text);
    output.show(true);
  };

  const actions: Record<string, () => Promise<void>> = {
    "ctxd.explain": async () => {
      report(await program.run("explain", focus.flag()));
    },
    "ctxd.pin": async () => {
      const flag = focus.flag();
      const tokens = await window.showInputBox({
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
      const sessions = JSON.parse(await program.run("sessions", "--json")) as Status[];
      const automatic = { label: "Follow the active editor", session: undefined };
      const items = sessions.map(({ session, agent, cwd, line, window: { route } }) => ({
        label: withoutIcons(line),
        description: withoutIcons([agent, route.model, session].filter(Boolean).join(" · ")),
        detail: withoutIcons(cwd ?? ""),
        session,
      }));
      const picked = await window.showQuickPick([automatic, ...items], {
        title: "Pick the session to show",
        matchOnDescription: true,
        matchOnDetail: true,
      });
      if (picked) {
        await focus.pick(picked.session);
      }
    },
  };

  return Object.entries(actions).map(([name, action]) =>
    commands.registerCommand(name, () =>
      action().catch((error: unknown) => {
        report(error instanceof Error ? error.message : String(error));
      }),
    ),
  );
}
