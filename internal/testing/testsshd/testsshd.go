//go:build linux

// Package testsshd runs a real sshd for a test, and a network namespace from which
// nothing else can be reached. It changes nothing of the machine's: each login gets
// namespaces of its own, in which /etc is a scratch folder.
package testsshd

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"

	"kcm/internal/testing/testenv"
)

// Programs are those that [Start] and [Isolate] need.
var Programs = []string{"ssh", "sshd", "ssh-keygen", "unshare", "nsenter", "mount", "ip"}

// Alias is the server's name in the environment's ssh configuration. So is any name
// that begins with it.
const Alias = "bastion"

// A Server is a running sshd. Its methods are safe for concurrent use.
type Server struct {
	// Address is where it listens.
	Address string
	// Root holds "etc" and "home", which a remote command sees as /etc and $HOME, and
	// "bin", which is first on its $PATH. The command has no privilege.
	Root string
	// Config and Key are the client's configuration and private key, and KnownHosts
	// holds the server's key.
	Config, Key, KnownHosts string

	env      *testenv.Env
	listener net.Listener

	mu       sync.Mutex
	open     map[*net.TCPConn]bool
	logins   int
	refusing bool
}

// Start makes "ssh bastion" work in env.
func Start(env *testenv.Env) (*Server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	root := filepath.Join(filepath.Dir(env.Home), "sshd")
	s := &Server{
		Address: listener.Addr().String(), Root: root, env: env, listener: listener, open: map[*net.TCPConn]bool{},
		Config: filepath.Join(root, "ssh_config"), Key: filepath.Join(root, "client"), KnownHosts: filepath.Join(root, "known_hosts"),
	}
	if err := s.writeFiles(); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go s.serve(conn.(*net.TCPConn))
		}
	}()
	return s, nil
}

func (s *Server) writeFiles() error {
	for _, folder := range []string{"etc", "home", "bin"} {
		if err := os.MkdirAll(filepath.Join(s.Root, folder), 0o700); err != nil {
			return err
		}
	}
	for _, key := range []string{"host", "client"} {
		if r := s.env.Run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", filepath.Join(s.Root, key)); r.Code != 0 {
			return fmt.Errorf("ssh-keygen: %v", r)
		}
	}
	hostKey, err := os.ReadFile(filepath.Join(s.Root, "host.pub"))
	if err != nil {
		return err
	}
	ssh, err := exec.LookPath("ssh")
	if err != nil {
		return err
	}
	_, port, _ := net.SplitHostPort(s.Address)
	for path, content := range map[string]string{
		s.KnownHosts:                         "test-host " + string(hostKey),
		s.Config:                             fmt.Sprintf(clientConfig, s.Root, port),
		filepath.Join(s.Root, "sshd_config"): fmt.Sprintf(serverConfig, s.Root),
		filepath.Join(s.Root, "session"):     fmt.Sprintf(session, s.Root),
		// ssh looks for its configuration in the real home folder, whatever $HOME says.
		filepath.Join(s.env.Bin, "ssh"): fmt.Sprintf("#!/bin/sh\nexec '%s' -F '%s' \"$@\"\n", ssh, s.Config),
	} {
		if err := os.WriteFile(path, []byte(content), 0o700); err != nil {
			return err
		}
	}
	return nil
}

// Every other name leads to a command that fails, so that no test dials it.
const clientConfig = `Host bastion*
	HostName 127.0.0.1
	Port %[2]s
	ProxyCommand none
Host *
	ProxyCommand false
	HostKeyAlias test-host
	UserKnownHostsFile %[1]s/known_hosts
	GlobalKnownHostsFile /dev/null
	IdentityFile %[1]s/client
	IdentitiesOnly yes
	IdentityAgent none
`

const serverConfig = `HostKey %[1]s/host
AuthorizedKeysFile %[1]s/client.pub
AuthenticationMethods publickey
StrictModes no
UsePAM no
PermitUserRC no
PermitOpen 127.0.0.1:* localhost:*
SetEnv HOME=%[1]s/home
ForceCommand %[1]s/session
`

// The second unshare maps no user, which takes away root's right to read any file.
const session = `#!/bin/sh
PATH=%[1]s/bin:/usr/bin:/bin
exec unshare -rm sh -c 'mount --bind %[1]s/etc /etc && exec unshare -U sh -c "$SSH_ORIGINAL_COMMAND"'
`

// serve runs one sshd on a connection, as inetd would.
func (s *Server) serve(conn *net.TCPConn) {
	defer conn.Close()
	socket, err := conn.File()
	if err != nil || !s.admit(conn) {
		_ = socket.Close()
		return
	}
	defer socket.Close()
	sshd := s.env.Command("sshd").Path // sshd insists on its absolute path
	args := []string{sshd, "-i", "-f", filepath.Join(s.Root, "sshd_config"), "-E", filepath.Join(s.Root, "log")}
	if os.Getuid() == 0 {
		// As root it needs /run/sshd, which only a machine that runs the service has.
		args = append([]string{"unshare", "-m", "sh", "-c", `mount -t tmpfs tmpfs /run && mkdir /run/sshd && exec "$@"`, "sh"}, args...)
	}
	cmd := s.env.Command(args[0], args[1:]...)
	cmd.Stdin, cmd.Stdout = socket, socket
	_ = cmd.Run() // the client reports a failure
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.open, conn)
}

func (s *Server) admit(conn *net.TCPConn) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.logins++
	if !s.refusing {
		s.open[conn] = true
	}
	return !s.refusing
}

// Logins counts the connections so far, and those that are still open.
func (s *Server) Logins() (total, open int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.logins, len(s.open)
}

// Refuse makes the server hang up on new connections, or stop doing so.
func (s *Server) Refuse(refusing bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refusing = refusing
}

// Drop cuts every connection.
func (s *Server) Drop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for conn := range s.open {
		// sshd has the socket too, so closing it here would not end it.
		if raw, err := conn.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { _ = syscall.Shutdown(int(fd), syscall.SHUT_RDWR) })
		}
	}
}

// Close stops the server.
func (s *Server) Close() {
	_ = s.listener.Close()
	s.Drop()
}
