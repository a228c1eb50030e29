// The parts of the daemon's protocol that the extension uses.

export interface Query {
  session?: string;
  cwd?: string;
  home?: string;
  format?: string;
}

export interface Status {
  line: string;
  level: string;
  details?: { label: string; value: string }[] | null;
  window: { route: { model: string } };
  session?: string;
  agent?: string;
  cwd?: string;
}

export interface Message {
  method?: string;
  params?: Status;
  result?: Status;
  error?: { message: string };
}
