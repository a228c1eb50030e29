"use strict";
Object.defineProperty(exports, "__esModule", { value: true });
exports.Client = void 0;
const promises_1 = require("node:fs/promises");
const node_net_1 = require("node:net");
const node_util_1 = require("node:util");
const firstRetryMs = 100;
const lastRetryMs = 10_000;
const answerMs = 3000;
function socketPath() {
    const { CTXD_SOCKET, XDG_RUNTIME_DIR, TMPDIR } = process.env;
    if (CTXD_SOCKET) {
        return CTXD_SOCKET;
    }
    if (XDG_RUNTIME_DIR) {
        return `${XDG_RUNTIME_DIR}/ctxd/ctxd.sock`;
    }
    return `${TMPDIR || "/tmp"}/ctxd-${String(process.getuid?.())}/ctxd.sock`;
}
function parse(line) {
    try {
        return JSON.parse(line);
    }
    catch {
        return null;
    }
}
class Client {
    host;
    wanted;
    asked;
    subscribed = false;
    socket;
    timer;
    retryMs = firstRetryMs;
    disposed = false;
    constructor(host) {
        this.host = host;
    }
    follow(query) {
        const previous = this.wanted;
        if ((0, node_util_1.isDeepStrictEqual)(query, previous)) {
            return;
        }
        this.wanted = query;
        if (!previous) {
            void this.connect();
        }
        else if (!this.asked) {
            this.subscribe();
        }
    }
    dispose() {
        this.disposed = true;
        this.disconnect();
    }
    async connect() {
        const path = socketPath();
        const file = await (0, promises_1.stat)(path).catch(() => undefined);
        if (this.disposed) {
            return;
        }
        if (file && file.uid !== process.getuid?.()) {
            this.retry(`${path} belongs to another user`);
            return;
        }
        const socket = (0, node_net_1.createConnection)(path).setEncoding("utf8");
        let partial = "";
        socket.on("data", (chunk) => {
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
    subscribe() {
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
    receive(message) {
        if (message.method) {
            if (message.method === "status" && this.subscribed) {
                this.host.show(message.params);
            }
        }
        else if (this.asked !== this.wanted) {
            this.subscribe();
        }
        else {
            clearTimeout(this.timer);
            this.asked = undefined;
            this.subscribed = !message.error;
            this.retryMs = firstRetryMs;
            this.host.show(message.result, message.error?.message);
        }
    }
    retry(problem) {
        this.disconnect();
        this.after(this.retryMs, () => void this.connect());
        this.retryMs = Math.min(2 * this.retryMs, lastRetryMs);
        this.host.show(undefined, problem);
    }
    disconnect() {
        clearTimeout(this.timer);
        this.socket?.destroy();
        this.socket = this.asked = undefined;
    }
    after(ms, callback) {
        clearTimeout(this.timer);
        this.timer = setTimeout(callback, ms);
    }
}
exports.Client = Client;
