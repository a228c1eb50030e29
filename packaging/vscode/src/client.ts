import { stat } from "node:fs/promises";
import { createConnection, type Socket } from "node:net";
import { isDeepStrictEqual } from "node:util";
import type { Message, Query, Status } from "./protocol";

const firstRetryMs = 100;
const lastRetryMs = 10_000;
/** A daemon that is silent for this long counts as gone. */
const answerMs = 3000;

export interface Host {
  /** Shows a status, or nothing because of a problem. */
  show(status: Status | undefined, problem?: string): void;
  startDaemon(): void;
}

function socketPath(): string {
  const { CTXD_SOCKET, XDG_RUNTIME_DIR, TMPDIR } = process.env;
  if (CTXD_SOCKET) {
    return CTXD_SOCKET;
  }
  if (XDG_RUNTIME_DIR) {
    return `${XDG_RUNTIME_DIR}/ctxd/ctxd.sock`;
  }
  return `${TMPDIR || "/tmp"}/ctxd-${String(process.getuid?.())}/ctxd.sock`;
}

function parse(line: string): Message | null {
  try {
    return JSON.parse(line) as Message | null;
  } catch {
    return null;
  }
}

/** One subscription to the daemon, kept alive across its restarts. */
export class Client {
  private wanted?: Query;
  /** The request in flight; there is one at most. */
  private asked?: Query;
  private subscribed = false;
  private socket?: Socket;
  /** The next retry, or the answer's deadline. */
  private timer?: NodeJS.Timeout;
  private retryMs = firstRetryMs;
  private disposed = false;

  constructor(private readonly host: Host) {}

  /** Replaces the subscription. The first call connects. */
  follow(query: Query): void {
    const previous = this.wanted;
    if (isDeepStrictEqual(query, previous)) {
      return;
    }
    this.wanted = query;
    if (!previous) {
      void this.connect();
    } else if (!this.asked) {
      this.subscribe();
    }
  }

  dispose(): void {
    this.disposed = true;
    this.disconnect();
  }

  private async connect(): Promise<void> {
    const path = socketPath();
    const file = await stat(path).catch(() => undefined);
    if (this.disposed) {
      return;
    }
    if (file && file.uid !== process.getuid?.()) {
      this.retry(`${path} belongs to another user`);
      return;
    }
    const socket = createConnection(path).setEncoding("utf8");
    let partial = "";
    socket.on("data", (chunk: string) => {
      const lines = (partial + chunk).split("\n");
      partial = lines.pop() ?? "";
      for (const message of lines.map(parse)) {
        if (message) {
          this.receive(message);
        }
      }
    });
    socket.on("error", () => {
      this.host.startDaemon();
    });
    socket.on("close", () => {
      if (socket === this.socket) {
        this.retry(`no daemon at ${path}`);
      }
    });
    this.socket = socket;
    this.subscribe();
  }

  private subscribe(): void {
    if (!this.socket) {
      return;
    }
    this.asked = this.wanted;
    this.subscribed = false;
    this.socket.write(JSON.stringify({ jsonrpc: "2.0", id: 1, method: "subscribe", params: this.asked }) + "\n");
    this.after(answerMs, () => {
      this.retry("the daemon does not answer");
    });
  }

  private receive(message: Message): void {
    if (message.method) {
      // Until the answer comes, notifications belong to the old subscription.
      if (message.method === "status" && this.subscribed) {
        this.host.show(message.params);
      }
    } else if (this.asked !== this.wanted) {
      this.subscribe();
    } else {
      clearTimeout(this.timer);
      this.asked = undefined;
      this.subscribed = !message.error;
      this.retryMs = firstRetryMs;
      this.host.show(message.result, message.error?.message);
    }
  }

  private retry(problem: string): void {
    this.disconnect();
    this.after(this.retryMs, () => void this.connect());
    this.retryMs = Math.min(2 * this.retryMs, lastRetryMs);
    this.host.show(undefined, problem);
  }

  private disconnect(): void {
    clearTimeout(this.timer);
    this.socket?.destroy();
    this.socket = this.asked = undefined;
  }

  private after(ms: number, callback: () => void): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(callback, ms);
  }
}
