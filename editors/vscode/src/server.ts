// Starts the server, and tells it the settings.
import * as vscode from "vscode";
import {
  DidChangeConfigurationNotification,
  type Executable,
  LanguageClient,
  State,
  type StaticFeature,
} from "vscode-languageclient/node";
import type { FiguresChange, KernelChoice } from "./protocol";
import { withWords } from "./words";

/** Each keeps the name that it has in cuda-lsp.toml, in camel case. */
const SETTINGS = ["cuda", "arch", "toolkit", "include", "defines", "compile", "blockSize", "inlayHints", "cudaNames"];

const LANGUAGES = ["cuda-cpp", "cuda", "ptx", "c", "cpp"];
const PATTERNS = ["**/cuda-lsp.toml", "**/{CMakeLists.txt,Makefile,setup.py,*.cmake,*.mk}"];
const DOCUMENTS = [
  ...["file", "untitled"].flatMap((scheme) => LANGUAGES.map((language) => ({ scheme, language }))),
  ...PATTERNS.map((pattern) => ({ scheme: "file", pattern })),
];

function settings(): Record<string, unknown> {
  const configuration = vscode.workspace.getConfiguration("cuda-lsp");
  // A default must not win over cuda-lsp.toml.
  const isSet = (key: string): boolean => {
    const levels = configuration.inspect(key);
    return (levels?.workspaceValue ?? levels?.globalValue) !== undefined;
  };
  return Object.fromEntries(SETTINGS.filter(isSet).map((key) => [key, configuration.get(key)]));
}

/** Spares the user the server's own message about a missing toolkit, since setup.ts offers one. */
const TOOLKIT_OFFER: StaticFeature = {
  fillClientCapabilities: (capabilities) => void (capabilities.experimental = { offersToolkit: true }),
  initialize: () => undefined,
  getState: () => ({ kind: "static" }),
  clear: () => undefined,
};

export class Server {
  readonly log = vscode.window.createOutputChannel("CUDA LSP");
  readonly client: LanguageClient;
  readonly program: string;
  /** Where programs run. It is not the project, so that no relative name can mean one of its files. */
  readonly folder: string;
  private readonly handlers = new Map<string, (kernel: KernelChoice) => Promise<void>>();
  private readonly results = new vscode.EventEmitter<vscode.Uri>();
  /** Fires when a file has new findings. */
  readonly onResults = this.results.event;
  private readonly figures = new vscode.EventEmitter<string>();
  /** Fires with a file's address when its compiles have ended, and when their results grow old. */
  readonly onFigures = this.figures.event;
  private readonly oldFiles = new Set<string>();

  constructor(context: vscode.ExtensionContext) {
    const bundled = context.asAbsolutePath(process.platform === "win32" ? "server/cuda-lsp.exe" : "server/cuda-lsp");
    this.program = vscode.workspace.getConfiguration("cuda-lsp").get<string>("path") || bundled;
    this.folder = context.extensionPath;
    const executable: Executable = {
      command: this.program,
      // Trust goes on the command line, where no setting can undo it. It is read at each start.
      get args() {
        const isVerbose = vscode.workspace.getConfiguration("cuda-lsp").get<boolean>("verbose");
        return [...(vscode.workspace.isTrusted ? [] : ["--untrusted"]), ...(isVerbose ? ["--verbose"] : [])];
      },
      options: { cwd: this.folder },
    };
    this.client = new LanguageClient("cuda-lsp", "CUDA LSP", executable, {
      documentSelector: DOCUMENTS,
      outputChannel: this.log,
      middleware: {
        workspace: { configuration: ({ items }) => items.map(settings) },
        provideCompletionItem: async (document, position, context, token, next) =>
          withWords(await next(document, position, context, token), document, position),
        executeCommand: (command, args: unknown[], next) =>
          this.handlers.get(command)?.(args[0] as KernelChoice) ?? next(command, args),
        handleDiagnostics: (uri, diagnostics, next) => {
          next(
            uri,
            diagnostics.map((found) => withDrawing(uri, found)),
          );
          this.results.fire(uri);
        },
      },
    });
    this.client.registerFeature(TOOLKIT_OFFER);
    context.subscriptions.push(
      this.log,
      this.results,
      this.figures,
      this.client.onNotification("$/cuda-lsp/figures", (change: FiguresChange) => {
        const uri = vscode.Uri.parse(change.uri).toString();
        if (change.is_old) this.oldFiles.add(uri);
        else this.oldFiles.delete(uri);
        this.figures.fire(uri);
      }),
      vscode.workspace.onDidGrantWorkspaceTrust(() => this.restart()),
      vscode.workspace.onDidChangeConfiguration(async (change) => {
        if (change.affectsConfiguration("cuda-lsp.verbose")) await this.restart();
        else if (change.affectsConfiguration("cuda-lsp")) await this.sendSettings();
      }),
    );
  }

  /** Shows one of the server's commands with a view of our own. */
  intercept(command: string, handler: (kernel: KernelChoice) => Promise<void>): void {
    this.handlers.set(command, handler);
  }

  /** The server also looks for toolkits again. */
  sendSettings(): Promise<void> {
    return this.client.sendNotification(DidChangeConfigurationNotification.type, {
      settings: { "cuda-lsp": settings() },
    });
  }

  ask<T>(
    request: string,
    params: KernelChoice & { form?: string; macros?: string },
    token?: vscode.CancellationToken,
  ): Promise<T> {
    const method = `cuda-lsp/${request}`;
    return token ? this.client.sendRequest<T>(method, params, token) : this.client.sendRequest<T>(method, params);
  }

  /** Whether the code or the settings have changed since the file was compiled. */
  isOld(uri: string): boolean {
    return this.oldFiles.has(uri);
  }

  follows(document: vscode.TextDocument): boolean {
    return vscode.languages.match(DOCUMENTS, document) > 0;
  }

  get isRunning(): boolean {
    return this.client.state === State.Running;
  }

  start(): Promise<void> {
    return this.client.start();
  }

  async stop(): Promise<void> {
    if (this.isRunning) await this.client.stop();
  }

  async restart(): Promise<void> {
    // One that is still starting cannot be stopped.
    if (this.client.state === State.Starting) await this.start();
    await this.stop();
    await this.start();
  }
}

/** The rule's name in a finding on an access becomes a link to its drawing. */
function withDrawing(uri: vscode.Uri, diagnostic: vscode.Diagnostic): vscode.Diagnostic {
  if (diagnostic.code === "uncoalesced-access" || diagnostic.code === "bank-conflict") {
    const choice: KernelChoice = { uri: uri.toString(), line: diagnostic.range.start.line };
    const query = encodeURIComponent(JSON.stringify([choice]));
    diagnostic.code = {
      value: diagnostic.code,
      target: vscode.Uri.from({ scheme: "command", path: "cuda-lsp.accesses", query }),
    };
  }
  return diagnostic;
}

/** A notification turns `[text](address)` into a link, and a message may quote the user's code. */
export function plainMessage(error: unknown): string {
  return (error instanceof Error ? error.message : String(error)).replaceAll("](", "] (");
}
