import { MarkdownString, StatusBarAlignment, ThemeColor, window } from "vscode";
import type { Status } from "./protocol";

const actions = { "ctxd.explain": "Explain", "ctxd.pin": "Pin", "ctxd.pickSession": "Pick a session" };

/** The only two backgrounds that VS Code allows an item. */
const backgrounds: Record<string, string> = {
  warn: "statusBarItem.warningBackground",
  compress: "statusBarItem.errorBackground",
};

/** Keeps "$(name)" from being drawn as an icon, by a zero-width space. */
export function withoutIcons(text: string): string {
  return text.replaceAll("$(", "$\u200b(");
}

/** Escapes all ASCII punctuation: appendText would leave a bare URL to become a link. */
function withoutMarkdown(text: string): string {
  return text.replace(/[!-/:-@[-`{-~]/g, "\\$&");
}

function tooltip(status: Status): MarkdownString {
  // A hover's table has no padding, and Markdown trims a cell's plain spaces.
  const rows = (status.details ?? []).map(({ label, value }) => `| ${withoutMarkdown(label)}&emsp; | ${withoutMarkdown(value)} |`);
  const links = Object.entries(actions).map(([command, title]) => `[${title}](command:${command})`);
  const markdown = new MarkdownString(["| | |", "|:--|:--|", ...rows, "", links.join(" · ")].join("\n"));
  markdown.isTrusted = { enabledCommands: Object.keys(actions) };
  return markdown;
}

/** The status-bar item. */
export class View {
  private readonly item = window.createStatusBarItem("line", StatusBarAlignment.Right, 100);

  constructor() {
    this.item.name = "ctxd";
    this.item.command = "ctxd.explain";
  }

  show(status: Status | undefined): void {
    if (!status?.line) {
      this.item.hide();
      return;
    }
    const background = backgrounds[status.level];
    this.item.text = withoutIcons(status.line);
    this.item.tooltip = tooltip(status);
    this.item.backgroundColor = background ? new ThemeColor(background) : undefined;
    this.item.show();
  }

  dispose(): void {
    this.item.dispose();
  }
}
