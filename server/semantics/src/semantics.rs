//! The questions that rules can ask of one file. Each answer is worked out when it is first asked for.

use std::cell::OnceCell;

use cuda_lsp_model::api::ApiIndex;
use cuda_lsp_model::{Matrix, Span};
use cuda_lsp_syntax::Source;
use cuda_lsp_syntax::cuda::{Code, ItemKind, NamespacePath};
use cuda_lsp_syntax::limits::Refusal;
use cuda_lsp_syntax::preprocess::{Unit, Visit};

use crate::api_uses::{ApiUse, api_uses};
use crate::catalog::Catalog;
use crate::device_uses::{DeviceUse, FeatureMention, device_uses, feature_mentions};
use crate::extract::written_body;
use crate::kernel_needs::{self, BoundsUse, OptIn, TemplateUse};
use crate::kernel_records::{FunctionSite, LaunchSite, Mention};
use crate::kernels;
use crate::program::Program;
use crate::qualified;
use crate::relevance::{Purpose, Relevance};
use crate::survey::Survey;

/// What the function around a token is.
pub struct FunctionKind<'a> {
    pub name: &'a str,
    pub is_kernel: bool,
    /// Nothing marks it for the device, not even `constexpr` or a macro that we cannot see.
    pub is_host_only: bool,
    /// Itself or through its class.
    pub is_template: bool,
    pub is_in_class: bool,
    /// Its braces with what they hold.
    pub body: cuda_lsp_syntax::cuda::Tokens,
}

struct Surveyed {
    relevance: Relevance,
    survey: Survey,
}

pub struct Semantics<'a> {
    program: Program<'a>,
    purpose: Purpose,
    /// For an extract, what is known of its file.
    whole: Option<&'a Relevance>,
    surveyed: OnceCell<Surveyed>,
    api_uses: OnceCell<Vec<ApiUse<'a>>>,
    device_uses: OnceCell<Vec<DeviceUse>>,
}

impl<'a> Semantics<'a> {
    /// `focus` indexes [`Unit::visits`]: the file that the unit starts from, or one of its headers. `catalog` may
    /// have served other files of this unit.
    pub fn new(unit: &'a Unit<'a>, catalog: &'a Catalog, focus: usize, purpose: Purpose) -> Result<Self, Refusal> {
        let source = &unit.visits[focus].source;
        let code = Code::new(unit.tokens(focus, 0..source.text.len())?, source, NamespacePath::default())?;
        Ok(Self::of(Program::new(unit, catalog, focus, code), purpose))
    }

    fn of(program: Program<'a>, purpose: Purpose) -> Self {
        Self {
            program,
            purpose,
            whole: None,
            surveyed: OnceCell::new(),
            api_uses: OnceCell::new(),
            device_uses: OnceCell::new(),
        }
    }

    /// For some items of a file, of which `whole` is known.
    pub(crate) fn of_extract(program: Program<'a>, whole: &'a Relevance) -> Self {
        Self { whole: Some(whole), ..Self::of(program, Purpose::Editor) }
    }

    /// For what the tokens of `span` tell by themselves. `None` if one of them has a name whose meaning is asked for.
    pub(crate) fn without_walks(program: Program<'a>, span: &Span) -> Option<Self> {
        let file = Self::of(program, Purpose::Findings);
        let mut relevance = Relevance::of_rules(&file.program, file.purpose, Some(&Relevance::default()));
        let mut tokens = file.code().tokens.iter().enumerate();
        if tokens.any(|(at, token)| span.contains(&token.span().start) && relevance.is_watched(at)) {
            return None;
        }
        relevance.roots.clear();
        let survey = Survey::of(&file.program, &relevance);
        Some(Self { surveyed: Surveyed { relevance, survey }.into(), ..file })
    }

    pub(crate) fn relevance(&self) -> &Relevance {
        &self.surveyed().relevance
    }

    pub(crate) fn program(&self) -> &Program<'a> {
        &self.program
    }

    /// The text of each function's body, with its braces. They are in order, and none overlaps another.
    pub fn bodies(&self) -> Vec<Span> {
        let code = self.code();
        let items = 0..code.outline.items.len();
        let mut bodies = Vec::from_iter(items.filter_map(|item| written_body(&code.tokens, &code.outline, item)));
        // A macro may repeat its arguments, and in any order.
        bodies.dedup_by(|later, first| later.start < first.end);
        bodies
    }

    pub fn unit(&self) -> &'a Unit<'a> {
        self.program.unit
    }

    pub fn matrix(&self) -> &'a Matrix {
        self.program.unit.matrix
    }

    pub fn index(&self) -> &'a ApiIndex {
        self.program.unit.index
    }

    /// The reading of the file in focus, with its conditionals and includes.
    pub fn visit(&self) -> &'a Visit {
        &self.program.unit.visits[self.program.focus.visit]
    }

    pub fn source(&self) -> &'a Source {
        &self.visit().source
    }

    /// The file's tokens, with its macros expanded.
    pub fn code(&self) -> &Code {
        self.program.code()
    }

    /// ` (through `MACRO`)` for a token that a macro's body holds.
    pub fn through(&self, token: usize) -> String {
        let token = &self.code().tokens[token];
        if token.is_from_macro { format!(" (through `{}`)", &self.source().text[token.span()]) } else { String::new() }
    }

    fn surveyed(&self) -> &Surveyed {
        self.surveyed.get_or_init(|| {
            let relevance = Relevance::of_rules(&self.program, self.purpose, self.whole);
            Surveyed { survey: Survey::of(&self.program, &relevance), relevance }
        })
    }

    /// The toolkit's functions, types, fields and macros, in the order of the text.
    pub fn api_uses(&self) -> &[ApiUse<'a>] {
        self.api_uses.get_or_init(|| api_uses(&self.program, &self.surveyed().relevance, &self.surveyed().survey))
    }

    /// The instructions, intrinsics, operators and headers that fail in some cell.
    pub fn device_uses(&self) -> &[DeviceUse] {
        self.device_uses.get_or_init(|| device_uses(&self.program, &self.surveyed().survey))
    }

    pub fn feature_mentions(&self) -> Vec<FeatureMention> {
        feature_mentions(&self.program)
    }

    /// The launches that can be made.
    pub fn launches(&self) -> Vec<LaunchSite> {
        kernels::launches(&self.program, &self.surveyed().survey)
    }

    /// The launch bounds that ask for a number of blocks: of the file's kernels, and of those that it launches.
    pub fn bounds_uses(&self) -> Vec<BoundsUse> {
        kernel_needs::bounds_uses(&self.program, &self.surveyed().survey)
    }

    /// The calls that raise a kernel's dynamic shared memory to a constant.
    pub fn opt_ins(&self) -> Vec<OptIn> {
        kernel_needs::opt_ins(&self.program, &self.surveyed().survey)
    }

    /// Where the file counts on another to instantiate a kernel template.
    pub fn templates_from_elsewhere(&self) -> Vec<TemplateUse> {
        kernel_needs::templates_from_elsewhere(&self.program, &self.surveyed().survey)
    }

    /// The uses of one of the toolkit's functions, with their arguments even if no release has changed it.
    pub fn calls_of(&self, function: &str) -> Vec<ApiUse<'a>> {
        let relevance = Relevance::of_names(&self.program, |word| word == function);
        let mut uses = api_uses(&self.program, &relevance, &Survey::of(&self.program, &relevance));
        uses.retain(|usage| usage.entry.name == function);
        uses
    }

    pub fn kernels(&self) -> Vec<FunctionSite> {
        kernels::definitions(&self.program)
    }

    /// Where a kernel called `name` is named in a way that bears on its launch bounds, other than to launch it.
    pub fn kernel_mentions(&self, name: &str) -> Vec<Mention> {
        kernels::mentions(&self.program, name)
    }

    /// Whether the project may declare `name` in any namespace or class, or anywhere in this file.
    pub fn may_declare(&self, name: &str) -> bool {
        let in_a_header = |header: &Visit| header.source.index().has_member(name);
        self.declares_globally(name)
            || self.program.is_declared_in_file(name)
            || self.program.headers().any(in_a_header)
            || self.program.may_be_local(name)
    }

    /// Whether `name` stands in an item or macro of the unit that does not itself declare it.
    pub fn is_named_by_other_code(&self, name: &str) -> bool {
        self.program.has_user_in_file(name) || self.program.users_in_headers(name).iter().any(|(_, user)| user != name)
    }

    /// Whether the project may declare `name` outside classes and functions.
    pub fn declares_globally(&self, name: &str) -> bool {
        self.program.items_named(name).is_none_or(|items| !items.is_empty())
    }

    /// Whether a name such as `thrust::pair` may be the project's own.
    pub fn may_declare_qualified(&self, name: &str) -> bool {
        qualified::may_be_own(&self.program, name)
    }

    pub fn function_at(&self, token: usize) -> Option<FunctionKind<'_>> {
        let code = self.code();
        let item = self.program.focus_item(code.outline.item_at(token)?);
        let outlined = Some(&code.outline.items[item.position]).filter(|item| item.kind == ItemKind::Function)?;
        let is_kernel = item.says("__global__");
        Some(FunctionKind {
            name: outlined.name_token.map_or("", |at| code.text(at)),
            is_kernel,
            is_host_only: !item.is_marked_for_device() && code.is_head_whole(item.position),
            is_template: item.is_template(),
            is_in_class: outlined.class.is_some(),
            body: outlined.body.clone(),
        })
    }
}
