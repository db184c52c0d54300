//! The crawler, against a site of our own on loopback.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use cuda_lsp_tests::{Project, Run, reference, repository};
use serde_json::{Value, json};
use tiny_http::{Header, Response, Server};

#[derive(Default)]
struct Pages {
    /// Each path's answers in turn; the last one stays. For a redirect or a refusal, the text is its header's value.
    answers: HashMap<String, Vec<(u16, String)>>,
    asked: Vec<String>,
}

struct Site {
    server: Arc<Server>,
    pages: Arc<Mutex<Pages>>,
}

fn page(body: &str) -> String {
    format!("<html><head><title>CUDA Runtime API v13.7</title></head><body>{body}</body></html>")
}

fn old_function(name: &str, description: &str) -> String {
    format!(
        "<dl><dt class=description><span>\u{200b}__host__\u{200b}<a>cudaError_t</a> {name} ( int&nbsp;a )</span></dt><dd class=description>{description}</dd></dl>"
    )
}

fn sphinx_function(name: &str) -> String {
    format!(
        "<dl class='cpp function'><dt class='sig sig-object cpp'><span class='sig-name descname'>{name}</span></dt><dd>See cudaMentioned()</dd></dl>"
    )
}

impl Site {
    /// 13.6 in the archive and the old layout; 13.7 outside it, in the new layout behind a redirect.
    fn new() -> Self {
        let site = Self { server: Server::http("127.0.0.1:0").unwrap().into(), pages: Arc::default() };
        let (server, pages) = (site.server.clone(), site.pages.clone());
        std::thread::spawn(move || {
            for request in server.incoming_requests() {
                let mut pages = pages.lock().unwrap();
                pages.asked.push(request.url().to_owned());
                let next = |answers: &mut Vec<(u16, String)>| {
                    if answers.len() > 1 { answers.remove(0) } else { answers[0].clone() }
                };
                let (status, text) = pages.answers.get_mut(request.url()).map_or((404, String::new()), next);
                let header = Header::from_bytes(
                    if status == 302 { "Location" } else { "Retry-After" },
                    if status == 200 { "" } else { &text },
                )
                .unwrap();
                request.respond(Response::from_string(text.clone()).with_status_code(status).with_header(header)).ok();
            }
        });
        let index =
            page("<a href='group__CUDART__NEW.html#x'>x</a><a href='/elsewhere/cuda-runtime-api/group__X.html'>x</a>");
        let old = old_function("cudaFresh", "")
            + &old_function("cudaBrief", "<h6 class=deprecated_header></h6>Use cudaMentioned ( )");
        site.serve("archive/", &[(200, &page("<a href='13.6.0/'>x</a><a href='13.6.1/index.html'>x</a><a href='/elsewhere/archive/13.9.0/'>x</a>"))]);
        site.serve("archive/13.6.1/cuda-runtime-api/index.html", &[(200, &index)]);
        site.serve("archive/13.6.1/cuda-runtime-api/group__CUDART__NEW.html", &[(200, &page(&old))]);
        site.serve("cuda-runtime-api/index.html", &[(200, &index)]);
        site.serve("cuda-runtime-api/group__CUDART__NEW.html", &[(302, "cuda_runtime_api/group__CUDART__NEW.html")]);
        site.serve(NEWEST_GROUP, &[(200, &page(&sphinx_function("__host__ cudaError_t cudaFresh (int a)")))]);
        site
    }

    fn serve(&self, path: &str, answers: &[(u16, &str)]) {
        self.pages.lock().unwrap().answers.insert(
            format!("/cuda/{path}"),
            answers.iter().map(|(status, text)| (*status, text.to_string())).collect(),
        );
    }

    fn crawl(&self, project: &Project, options: &str) -> Run {
        self.pages.lock().unwrap().asked.clear();
        project.run(&format!(
            "index crawl --api-type runtime --base-url http://{}/cuda {options}",
            self.server.server_addr()
        ))
    }

    fn asked(&self, part: &str) -> usize {
        self.pages.lock().unwrap().asked.iter().filter(|path| path.contains(part)).count()
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

const NEWEST_GROUP: &str = "cuda-runtime-api/cuda_runtime_api/group__CUDART__NEW.html";

fn history(project: &Project, name: &str) -> Value {
    let found = &project.run(&format!("api {name} --format json")).json()[0];
    json!([found["introduced"], found["deprecated"], found["removed"]])
}

#[test]
fn declarations_of_new_releases_extend_the_index() {
    let (site, project) = (Site::new(), Project::without_toolkit(&[("a.cu", "void f() { cudaFresh(1); }")]));
    site.crawl(&project, "").expect(0, "Read 2 manuals");
    assert_eq!(history(&project, "cudaFresh"), json!(["13.6", null, null]));
    assert_eq!(history(&project, "cudaBrief"), json!(["13.6", "13.6", "13.7"]));
    assert_eq!(history(&project, "cudaMalloc")[2], json!(null));
    assert_eq!((project.run("api cudaMentioned").status, site.asked("elsewhere")), (1, 0));
    project.check("a.cu --cuda 13.5..13.7 --no-compile").expect(1, "needs CUDA 13.6");
}

#[test]
fn a_bad_page_is_no_removal_and_the_next_crawl_resumes() {
    let (site, project) = (Site::new(), Project::without_toolkit(&[]));
    let whole = page(&sphinx_function("cudaFresh"));
    for bad in [
        (404, ""),
        (200, ""),
        (200, &page("Please log in")),
        (200, &whole[..whole.len() - 20]),
        (200, &page("<div class=cppModule></div>")),
        (302, "/elsewhere/"),
    ] {
        site.serve(NEWEST_GROUP, &[bad]);
        site.crawl(&project, "").expect(2, "the runtime manual of 13.7");
        assert_eq!((history(&project, "cudaBrief")[2].clone(), site.asked("elsewhere")), (json!(null), 0));
    }
    site.serve(NEWEST_GROUP, &[(429, "1"), (503, ""), (200, &whole)]);
    site.crawl(&project, "--clear-cache --cuda 13.6").expect(0, "Read 1 manual");
    site.crawl(&project, "--verbose").expect(0, "GET http://");
    assert_eq!((site.asked("cuda_runtime_api"), site.asked("13.6.1")), (3, 0));
    site.crawl(&project, "--no-cache").expect(0, "");
    assert_eq!(site.asked("13.6.1"), 2);
}

#[test]
fn a_stored_index_of_format_1_opens_and_outlives_a_failed_crawl() {
    let stored = std::fs::read_to_string(repository().join("tests/data/index-1.tsv")).unwrap();
    let (site, project) =
        (Site::new(), Project::without_toolkit(&[("data/index.tsv", &stored)]).with("CUDA_LSP_DATA_DIR", "data"));
    site.serve("archive/", &[(403, "")]);
    site.crawl(&project, "").expect(2, "403");
    assert_eq!(
        (project.read("data/index.tsv"), history(&project, "cudaBrief")),
        (stored, json!(["13.6", "13.6", "13.7"]))
    );
}

#[test]
fn nvidias_real_markup_is_read() {
    let Some(folder) = reference("api/doc-pages/cuda-runtime-api") else { return };
    let (site, project) = (Site::new(), Project::without_toolkit(&[]).with("CUDA_LSP_DATA_DIR", "data"));
    site.serve("archive/", &[(200, &page("<a href='6.0/'>x</a>"))]);
    for file in std::fs::read_dir(folder).unwrap().flatten() {
        site.serve(
            &format!("archive/6.0/cuda-runtime-api/{}", file.file_name().display()),
            &[(200, &String::from_utf8_lossy(&std::fs::read(file.path()).unwrap()))],
        );
    }
    site.crawl(&project, "--cuda 6.0").expect(0, "Read 1 manual");
    let stored = project.read("data/index.tsv");
    let row = |name: &str| stored.lines().find(|row| row.starts_with(&format!("{name}\t"))).unwrap_or("").to_owned();
    for (name, part) in [
        ("cudaMalloc", "present"),
        ("cudaD3D10GetDirect3DDevice", "deprecated"),
        ("cudaErrorUnknown", "enumerator"),
        ("cudaStream_t", "type"),
        ("cudaStreamCallback_t", "type"),
        ("cudaHostAllocMapped", "macro"),
    ] {
        assert!(row(name).contains(part), "{name}: {}", row(name));
    }
    assert_eq!(row("cuCtxCreate"), "");
}
