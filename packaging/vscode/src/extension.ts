import { type ExtensionContext, window, workspace } from "vscode";
import { Client } from "./client";
import { registerCommands } from "./commands";
import { Focus } from "./focus";
import { Program } from "./program";
import { View } from "./view";

export function activate(context: ExtensionContext): void {
  const output = window.createOutputChannel("ctxd");
  const program = new Program(context.extensionPath);
  const view = new View();

  let lastProblem: string | undefined;
  const client = new Client({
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
  const focus = new Focus((query) => {
    client.follow(query);
  });

  const refresh = () => void focus.refresh();
  context.subscriptions.push(
    client,
    view,
    output,
    ...registerCommands(program, focus, output),
    window.onDidChangeActiveTextEditor(refresh),
    workspace.onDidChangeConfiguration(refresh),
  );
  refresh();
}
