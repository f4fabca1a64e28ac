//go:build linux

package testsshd

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"

	"kcm/internal/testing/testenv"
)

// keeperVariable makes a copy of this program keep a namespace, and relay these addresses.
const keeperVariable = "TESTSSHD_KEEPER"

func init() {
	if addresses := os.Getenv(keeperVariable); addresses != "" {
		if err := keep(strings.Fields(addresses)); err != nil {
			fmt.Println(err)
		}
		os.Exit(0)
	}
}

// A Network is a namespace with only a loopback interface.
type Network struct {
	env       *testenv.Env
	keeper    *exec.Cmd
	lifeline  io.Closer
	listeners []net.Listener
}

// Isolate returns a network in which the AWS stand-in and the given loopback
// addresses answer as they do outside, and nothing else does.
func Isolate(env *testenv.Env, addresses ...string) (*Network, error) {
	addresses = append(addresses, env.AWS.Host)
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	n := &Network{env: env, keeper: env.Command("unshare", "-rn", self)}
	n.keeper.Env = append(n.keeper.Env, keeperVariable+"="+strings.Join(addresses, " "))
	// A listening socket stays in the namespace where it was made, so the keeper makes
	// each one and hands it out through this pair.
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_DGRAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	ours, theirs := os.NewFile(uintptr(pair[0]), "ours"), os.NewFile(uintptr(pair[1]), "theirs")
	defer ours.Close()
	defer theirs.Close()
	n.keeper.ExtraFiles = []*os.File{theirs}
	if err := n.startKeeper(); err != nil {
		return nil, err
	}
	for _, address := range addresses {
		listener, err := receiveListener(pair[0])
		if err != nil {
			n.Close()
			return nil, err
		}
		n.listeners = append(n.listeners, listener)
		go relay(listener, address)
	}
	return n, nil
}

func (n *Network) startKeeper() (err error) {
	if n.lifeline, err = n.keeper.StdinPipe(); err != nil {
		return err
	}
	output, err := n.keeper.StdoutPipe()
	if err != nil {
		return err
	}
	n.keeper.Stderr = n.keeper.Stdout
	if err := n.keeper.Start(); err != nil {
		return err
	}
	if line, _ := bufio.NewReader(output).ReadString('\n'); line != "ready\n" {
		n.Close()
		return fmt.Errorf("cannot make a network namespace: %s", line)
	}
	return nil
}

// keep runs inside the namespace, until its input ends.
func keep(addresses []string) error {
	if out, err := exec.Command("ip", "link", "set", "lo", "up").CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	for _, address := range addresses {
		listener, err := net.Listen("tcp", address)
		if err != nil {
			return err
		}
		socket, err := listener.(*net.TCPListener).File()
		if err != nil {
			return err
		}
		const pair = 3
		if err := syscall.Sendmsg(pair, []byte{0}, syscall.UnixRights(int(socket.Fd())), nil, 0); err != nil {
			return err
		}
	}
	fmt.Println("ready")
	_, err := io.Copy(io.Discard, os.Stdin)
	return err
}

func receiveListener(pair int) (net.Listener, error) {
	control := make([]byte, syscall.CmsgSpace(4))
	if _, _, _, _, err := syscall.Recvmsg(pair, make([]byte, 1), control, syscall.MSG_CMSG_CLOEXEC); err != nil {
		return nil, err
	}
	messages, err := syscall.ParseSocketControlMessage(control)
	if err != nil {
		return nil, err
	}
	descriptors, err := syscall.ParseUnixRights(&messages[0])
	if err != nil {
		return nil, err
	}
	socket := os.NewFile(uintptr(descriptors[0]), "listener")
	defer socket.Close()
	return net.FileListener(socket)
}

func relay(listener net.Listener, address string) {
	for {
		inside, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer inside.Close()
			outside, err := net.Dial("tcp", address)
			if err != nil {
				return
			}
			go func() {
				defer outside.Close()
				_, _ = io.Copy(outside, inside)
			}()
			_, _ = io.Copy(inside, outside)
		}()
	}
}

// Command is [testenv.Env.Command] inside the network.
func (n *Network) Command(name string, args ...string) *exec.Cmd {
	enter := []string{"-t", strconv.Itoa(n.keeper.Process.Pid), "-U", "-n", "--preserve-credentials", "--", name}
	return n.env.Command("nsenter", append(enter, args...)...)
}

// Close ends the network, once nothing runs in it.
func (n *Network) Close() {
	for _, listener := range n.listeners {
		_ = listener.Close()
	}
	_ = n.lifeline.Close()
	_ = n.keeper.Wait() // it has reported any fault at its start
}
