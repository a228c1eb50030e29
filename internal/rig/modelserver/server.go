// Package modelserver starts real model servers on loopback for tests. They
// serve a tiny model that is generated on the spot, so nothing is downloaded.
package modelserver

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"testing"

	"github.com/ctxd-project/ctxd/internal/rig"
)

// Model is the name that every server here gives the model.
const Model = "tiny"

// A Server keeps its address and its files from one start to the next.
type Server struct {
	URL string // such as http://127.0.0.1:41234

	t       testing.TB
	address string
	dir     string
	stop    func()
}

// New reserves an address and writes the model. Nothing runs yet.
func New(t testing.TB) *Server {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Must(t, err)
	defer listener.Close()
	address := listener.Addr().String()
	s := &Server{URL: "http://" + address, t: t, address: address, dir: t.TempDir(), stop: func() {}}
	rig.Must(t, os.Mkdir(filepath.Dir(s.modelFile()), 0o700))
	rig.Must(t, os.WriteFile(s.modelFile(), tinyModel(), 0o600))
	t.Cleanup(s.Stop)
	return s
}

func (s *Server) modelFile() string { return filepath.Join(s.dir, "models", Model+".gguf") }

// Stop ends whatever is running, with its children.
func (s *Server) Stop() { s.stop() }

// Llama starts llama-server with flags such as "-c", "2048".
func (s *Server) Llama(flags ...string) *Server {
	s.t.Helper()
	return s.llama(append(flags, "--model", s.modelFile(), "--alias", Model))
}

// LlamaRouter starts llama-server as a router, which loads the model on demand.
func (s *Server) LlamaRouter(flags ...string) *Server {
	s.t.Helper()
	return s.llama(append(flags, "--models-dir", filepath.Dir(s.modelFile())))
}

func (s *Server) llama(flags []string) *Server {
	s.t.Helper()
	host, port, _ := net.SplitHostPort(s.address)
	s.start(s.command("llama-server", append(flags, "--offline", "--threads", "1", "--host", host, "--port", port)...), "/health")
	return s
}

// Ollama starts Ollama with a default window, and gives it the model, unloaded.
// parameters are further lines of its Modelfile.
func (s *Server) Ollama(window int, parameters string) *Server {
	s.t.Helper()
	serve := s.command("ollama", "serve")
	serve.Env = append(serve.Env, "OLLAMA_CONTEXT_LENGTH="+strconv.Itoa(window))
	s.start(serve, "/api/version")

	modelfile := filepath.Join(s.dir, "Modelfile")
	rig.Must(s.t, os.WriteFile(modelfile, []byte("FROM "+s.modelFile()+"\n"+parameters), 0o600))
	if output, err := s.command("ollama", "create", Model, "-f", modelfile).CombinedOutput(); err != nil {
		s.t.Fatalf("ollama create: %v\n%s", err, output)
	}
	return s
}

// Nginx starts a plain reverse proxy, with nginx's default limit of 1 MiB on a request.
func (s *Server) Nginx(upstream *Server) *Server {
	s.t.Helper()
	config := filepath.Join(s.dir, "nginx.conf")
	rig.Must(s.t, os.WriteFile(config, fmt.Appendf(nil, `
daemon off; master_process off; pid nginx.pid;
events {}
http {
	access_log off;
	client_body_temp_path body; proxy_temp_path proxy;
	fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
	server { listen %s; location / { proxy_pass %s; } }
}`, s.address, upstream.URL), 0o600))
	s.start(s.command("nginx", "-p", s.dir, "-c", config, "-e", "stderr"), "/health")
	return s
}

func (s *Server) command(tool string, args ...string) *exec.Cmd {
	s.t.Helper()
	cmd := exec.Command(rig.Tool(s.t, tool), args...)
	cmd.Dir = s.dir
	cmd.Env = []string{
		"HOME=" + s.dir, "PATH=" + os.Getenv("PATH"),
		"OLLAMA_HOST=" + s.address, "OLLAMA_MODELS=" + filepath.Join(s.dir, "ollama"), "OLLAMA_NO_CLOUD=1",
	}
	return cmd
}

// start replaces what is running by cmd, and returns once that answers at path.
func (s *Server) start(cmd *exec.Cmd, path string) {
	s.t.Helper()
	s.Stop()
	log, err := os.Create(filepath.Join(s.dir, "server.log"))
	rig.Must(s.t, err)
	defer log.Close()
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, &syscall.SysProcAttr{Setpgid: true}
	rig.Must(s.t, cmd.Start())
	s.stop = sync.OnceFunc(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // It may have ended by itself.
		_ = cmd.Wait()
	})
	rig.Eventually(s.t, func() error {
		if status, _, err := s.exchange(http.MethodGet, path, nil); status != http.StatusOK {
			output, _ := os.ReadFile(log.Name())
			return fmt.Errorf("%s: status %d, %w\n%s", cmd.Path, status, err, output)
		}
		return nil
	})
}

// Get returns the body at path.
func (s *Server) Get(path string) string {
	s.t.Helper()
	_, body, err := s.exchange(http.MethodGet, path, nil)
	rig.Must(s.t, err)
	return body
}

// Chat posts a request to the OpenAI-style chat endpoint.
func (s *Server) Chat(request []byte) (status int, body string) {
	s.t.Helper()
	status, body, err := s.exchange(http.MethodPost, "/v1/chat/completions", request)
	rig.Must(s.t, err)
	return status, body
}

// Request returns a chat request for a reply of eight letters.
func Request(messages ...any) []byte {
	request, err := json.Marshal(map[string]any{"model": Model, "messages": messages, "max_tokens": 8, "temperature": 0})
	if err != nil {
		panic(err)
	}
	return request
}

func (s *Server) exchange(method, path string, request []byte) (status int, body string, err error) {
	req, err := http.NewRequest(method, s.URL+path, bytes.NewReader(request))
	if err != nil {
		return 0, "", err
	}
	req.Close = true
	req.Header.Set("Content-Type", "application/json")
	resp, err := (&http.Client{Timeout: rig.Patience}).Do(req)
	if err != nil {
		return 0, "", err
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	return resp.StatusCode, string(data), err
}
