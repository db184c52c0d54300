// A kernel's PTX or SASS beside its source, with the cursor linked both ways. It follows each save.
import * as vscode from "vscode";
import type { Form, KernelChoice, Listing } from "./protocol";
import { plainMessage, type Server } from "./server";

const SCHEME = "cuda-lsp";

interface Shown extends Listing {
  source: string;
  form: Form;
  /** The request that is to bring it up to date. */
  request?: vscode.CancellationTokenSource;
}

function editorsOf(uri: string): vscode.TextEditor[] {
  return vscode.window.visibleTextEditors.filter((editor) => editor.document.uri.toString() === uri);
}

export class Listings implements vscode.Disposable {
  private readonly shown = new Map<string, Shown>();
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  private readonly mark = vscode.window.createTextEditorDecorationType({
    isWholeLine: true,
    backgroundColor: new vscode.ThemeColor("editor.selectionHighlightBackground"),
    overviewRulerColor: new vscode.ThemeColor("editorOverviewRuler.selectionHighlightForeground"),
  });
  private readonly listeners = [
    vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
      onDidChange: this.changed.event,
      provideTextDocumentContent: (uri) => this.shown.get(uri.toString())?.text ?? "// Show it again from its kernel.",
    }),
    vscode.window.onDidChangeTextEditorSelection((event) => this.follow(event.textEditor)),
    vscode.window.onDidChangeVisibleTextEditors((editors) => editors.forEach((editor) => this.point(editor, []))),
    vscode.workspace.onDidCloseTextDocument((document) => this.shown.delete(document.uri.toString())),
  ];

  constructor(private readonly server: Server) {
    this.listeners.push(
      server.onFigures((source) => {
        for (const [uri, shown] of this.shown) if (shown.source === source) void this.refresh(uri, shown);
      }),
    );
  }

  async show(kernel: KernelChoice, form: Form): Promise<void> {
    try {
      const listing = await this.server.ask<Listing>("listing", { ...kernel, form });
      const name = vscode.Uri.parse(kernel.uri).path.split("/").pop();
      const path = `/${name}.${form === "ptx" ? "ptx" : "cusass"}`;
      const uri = vscode.Uri.from({ scheme: SCHEME, path, query: kernel.uri });
      this.shown.set(uri.toString(), { ...listing, source: vscode.Uri.parse(kernel.uri).toString(), form });
      this.changed.fire(uri);
      await vscode.window.showTextDocument(uri, { viewColumn: vscode.ViewColumn.Two, preserveFocus: true });
    } catch (error) {
      void vscode.window.showWarningMessage(plainMessage(error));
    }
  }

  private async refresh(uri: string, shown: Shown): Promise<void> {
    shown.request?.cancel();
    const { token } = (shown.request = new vscode.CancellationTokenSource());
    const params = { ...shown.kernel, uri: shown.source, form: shown.form };
    const listing = await this.server
      .ask<Listing>("listing", params, token)
      .catch((error: unknown) => ({ text: `// ${plainMessage(error)}`, source_lines: [] }));
    if (token.isCancellationRequested) return;
    shown.text = listing.text;
    shown.source_lines = listing.source_lines;
    editorsOf(uri).forEach((editor) => this.point(editor, []));
    this.changed.fire(vscode.Uri.parse(uri));
  }

  private follow(editor: vscode.TextEditor): void {
    const here = editor.document.uri.toString();
    const line = editor.selection.active.line;
    for (const [uri, listing] of this.shown) {
      const targets = editorsOf(uri);
      if (targets.length === 0 || (here !== uri && here !== listing.source)) continue;
      const source = here === uri ? listing.source_lines[line] : line + 1;
      const lines = listing.source_lines.flatMap((other, at) => (source && other === source ? [at] : []));
      targets.forEach((target) => this.point(target, lines, here !== uri));
      editorsOf(listing.source).forEach((target) => this.point(target, source ? [source - 1] : [], here === uri));
    }
  }

  private point(editor: vscode.TextEditor, lines: number[], reveals = false): void {
    const ranges = lines.map((line) => new vscode.Range(line, 0, line, 0));
    editor.setDecorations(this.mark, ranges);
    if (reveals && ranges[0]) editor.revealRange(ranges[0], vscode.TextEditorRevealType.InCenterIfOutsideViewport);
  }

  dispose(): void {
    vscode.Disposable.from(this.changed, this.mark, ...this.listeners).dispose();
  }
}
