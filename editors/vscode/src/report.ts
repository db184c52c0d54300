// The kernel report's panel. page/report.ts draws it.
import * as vscode from "vscode";
import type { WorkspaceEdit } from "vscode-languageclient";
import type { Comparisons } from "./comparisons";
import type { Listings } from "./listings";
import { createPanel } from "./panel";
import type { FromPage, Kernel, KernelChoice, KernelKey, ToPage, Tuning, Variation } from "./protocol";
import { plainMessage, type Server } from "./server";

export class Report implements vscode.Disposable {
  private panel?: vscode.WebviewPanel;
  private uri = "";
  private kernels: Kernel[] = [];
  private opening?: { choice: KernelChoice; tunes: boolean };
  private tuning?: { kernel: KernelKey; rows: Tuning["rows"]; version: number };
  private varying?: { kernel: KernelKey; request: vscode.CancellationTokenSource };
  private readonly listener: vscode.Disposable;

  constructor(
    private readonly server: Server,
    private readonly listings: Listings,
    private readonly comparisons: Comparisons,
    private readonly extension: vscode.Uri,
  ) {
    this.listener = vscode.Disposable.from(
      server.onResults((uri) => this.panel && uri.toString() === this.uri && this.refresh()),
      server.onFigures((uri) => this.panel && uri === this.uri && this.outdate()),
    );
  }

  async show(choice: KernelChoice, tunes: boolean): Promise<void> {
    this.uri = vscode.Uri.parse(choice.uri).toString();
    this.opening = { choice, tunes };
    if (!this.panel) return this.create();
    this.panel.reveal();
    await this.refresh();
  }

  private create(): void {
    this.panel = createPanel(this.extension, "report", "Kernel report");
    this.panel.webview.onDidReceiveMessage((message: FromPage) => this.receive(message));
    this.panel.onDidDispose(() => {
      this.panel = undefined;
      this.varying?.request.cancel();
    });
  }

  private post(message: ToPage): void {
    void this.panel?.webview.postMessage(message);
  }

  /** Rows of launch bounds and of macros hold only for the code that they were tried on. */
  private async outdate(): Promise<void> {
    // The passes that follow a save's first figures bring new results for the same code.
    if (!this.server.isOld(this.uri)) return this.refresh();
    if (this.tuning)
      this.post({ kind: "tuning", kernel: this.tuning.kernel, note: "The code has changed. Tune again." });
    this.tuning = undefined;
    this.varying?.request.cancel();
    if (this.varying)
      this.post({
        kind: "variation",
        kernel: this.varying.kernel,
        note: "The code has changed. Try the values again.",
      });
    this.varying = undefined;
    await this.refresh();
  }

  private async refresh(): Promise<void> {
    this.kernels = (await this.server.ask<Kernel[] | null>("kernels", { uri: this.uri })) ?? [];
    const { choice, tunes } = this.opening ?? {};
    this.opening = undefined;
    const named = this.kernels.find(({ mangled, arch }) => mangled === choice?.mangled && arch === choice?.arch);
    const above = this.kernels.filter((kernel) => kernel.line <= (choice?.line ?? -1) + 1).pop();
    const line = (choice?.line ?? -1) + 1;
    const withAccess = this.kernels.find(({ accesses }) => accesses.some((access) => access.line === line));
    const select = choice && (named ?? withAccess ?? above ?? this.kernels[0]);
    const file = vscode.workspace.asRelativePath(vscode.Uri.parse(this.uri));
    this.post({ kind: "kernels", file, isOld: this.server.isOld(this.uri), kernels: this.kernels, select, line });
    if (tunes && select) await this.tune({ mangled: select.mangled, arch: select.arch });
  }

  private async receive(message: FromPage): Promise<void> {
    switch (message.kind) {
      case "ready":
        return this.refresh();
      case "tune":
        return this.tune(message.kernel);
      case "vary":
        return this.vary(message.kernel, message.macros);
      case "sassChange":
        return this.comparisons.show({ uri: this.uri, ...message.kernel });
      case "apply":
        return this.apply(message.row);
      case "source":
        return this.reveal(this.kernels.find(({ mangled }) => mangled === message.kernel.mangled)?.line ?? 1);
      case "line":
        return this.reveal(message.line);
      default:
        return this.listings.show({ uri: this.uri, ...message.kernel }, message.kind);
    }
  }

  /** `line` counts from 1. */
  private async reveal(line: number): Promise<void> {
    const selection = new vscode.Range(line - 1, 0, line - 1, 0);
    const options = { viewColumn: vscode.ViewColumn.One, selection };
    await vscode.window.showTextDocument(vscode.Uri.parse(this.uri), options);
  }

  private document(): vscode.TextDocument | undefined {
    return vscode.workspace.textDocuments.find((document) => document.uri.toString() === this.uri);
  }

  private async tune(kernel: KernelKey): Promise<void> {
    this.post({ kind: "tuning", kernel, note: "Running ptxas…" });
    try {
      const { rows, version } = await this.server.ask<Tuning>("tune", { uri: this.uri, ...kernel });
      this.tuning = { kernel, rows, version };
      this.post({ kind: "tuning", kernel, rows });
    } catch (error) {
      this.post({ kind: "tuning", kernel, note: plainMessage(error) });
    }
  }

  private async vary(kernel: KernelKey, macros: string): Promise<void> {
    this.varying?.request.cancel();
    const request = new vscode.CancellationTokenSource();
    this.varying = { kernel, request };
    this.post({ kind: "variation", kernel, note: macros && "Compiling each combination…" });
    const answer = await this.server
      .ask<Variation>("vary", { uri: this.uri, ...kernel, macros }, request.token)
      .catch((error: unknown) => ({ note: plainMessage(error) }));
    if (!request.token.isCancellationRequested) this.post({ kind: "variation", kernel, ...answer });
  }

  private async apply(row: number): Promise<void> {
    const edit = this.tuning?.rows[row]?.edit as WorkspaceEdit | null | undefined;
    const document = this.document();
    if (!this.tuning || !edit || !document) return;
    const { kernel, rows, version } = this.tuning;
    if (document.version !== version)
      return this.post({ kind: "tuning", kernel, note: "The file has changed. Tune again." });
    // Saving shows the new figures, but unsaved work is the user's to save.
    const wasSaved = !document.isDirty;
    this.tuning = undefined;
    await vscode.workspace.applyEdit(await this.server.client.protocol2CodeConverter.asWorkspaceEdit(edit));
    if (wasSaved) await document.save();
    this.post({ kind: "tuning", kernel, note: `Wrote ${rows[row]?.label}.` });
  }

  dispose(): void {
    this.listener.dispose();
    this.panel?.dispose();
  }
}
