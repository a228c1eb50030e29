import { execFile } from "node:child_process";
import { access, constants, readFile } from "node:fs/promises";
import { isAbsolute, join } from "node:path";
import { workspace } from "vscode";

const timeoutMs = 30_000;

/** Runs the ctxd program. Nothing in a workspace has a say in which one. */
export class Program {
  private starting = false;

  constructor(private readonly extensionPath: string) {}

  /** Resolves to the program's output, or rejects with its complaint. */
  async run(...args: string[]): Promise<string> {
    const program = await this.locate();
    return new Promise((resolve, reject) => {
      // In "/", a relative entry of PATH cannot lead into the workspace.
      execFile(program, args, { cwd: "/", timeout: timeoutMs }, (error, stdout, stderr) => {
        if (error) {
          reject(new Error(stderr.trim() || error.message));
        } else {
          resolve(stdout);
        }
      }).stdin?.end();
    });
  }

  /** Starts the daemon, if that is allowed. A failure shows as a missing line. */
  startDaemon(): void {
    const allowed = workspace.getConfiguration("ctxd").get("autostart") && process.env.CTXD_AUTOSTART !== "0";
    if (allowed && !this.starting) {
      this.starting = true;
      const done = () => (this.starting = false);
      this.run("start").then(done, done);
    }
  }

  /** The setting, else the program that installed the extension, else the one on PATH. */
  private async locate(): Promise<string> {
    // The setting's scope is "machine", so VS Code ignores a workspace's value.
    const chosen = workspace.getConfiguration("ctxd").get<string>("program");
    if (chosen && !isAbsolute(chosen)) {
      throw new Error("The setting ctxd.program must be an absolute path.");
    }
    return chosen || this.installer().catch(() => "ctxd");
  }

  private async installer(): Promise<string> {
    const program = (await readFile(join(this.extensionPath, "ctxd-program"), "utf8")).trimEnd();
    await access(program, constants.X_OK);
    return program;
  }
}
