import { realpath } from "node:fs/promises";
import { homedir } from "node:os";
import { dirname } from "node:path";
import { window, workspace } from "vscode";
import type { Query } from "./protocol";

/** What the line is about: a picked session, or else the active editor's directory. */
export class Focus {
  private directory?: string;
  private query: Query = {};
  private session?: string;

  constructor(private readonly onChange: (query: Query) => void) {}

  /** Follows a session, or with none the active editor again. */
  async pick(session: string | undefined): Promise<void> {
    this.session = session;
    await this.refresh();
  }

  async refresh(): Promise<void> {
    // Settings, output and other editors without a file keep the last directory.
    const file = window.activeTextEditor?.document.uri;
    const fallback = this.directory ?? workspace.workspaceFolders?.[0]?.uri.fsPath ?? homedir();
    const directory = file?.scheme === "file" ? dirname(file.fsPath) : fallback;
    this.directory = directory;
    const cwd = await realpath(directory).catch(() => directory);
    if (directory !== this.directory) {
      return;
    }
    const format = workspace.getConfiguration("ctxd").get<string>("format") || process.env.CTXD_FORMAT;
    this.query = this.session ? { session: this.session, format } : { cwd, home: process.env.HERMES_HOME, format };
    this.onChange(this.query);
  }

  /** The flags that make a ctxd command select the same. It reads HERMES_HOME itself. */
  flag(): string {
    return this.session ? `--session=${this.session}` : `--cwd=${this.query.cwd ?? homedir()}`;
  }
}
