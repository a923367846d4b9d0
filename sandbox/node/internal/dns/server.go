package dns

import (
	"log"
	"net"
	"net/netip"

	"golang.org/x/net/dns/dnsmessage"
)

// maxAnswers keeps a reply within the 512 bytes that every resolver accepts over UDP: a header of
// 12, a question of up to 259, and 16 for each address.
const maxAnswers = 15

// Serve answers queries until the socket is closed. A client that is cut off finds no name.
func Serve(socket net.PacketConn, lookup func(name string) []netip.Addr, isCutOff func(client netip.Addr) bool) {
	buffer := make([]byte, 4096)
	for {
		size, client, err := socket.ReadFrom(buffer)
		if err != nil {
			return
		}
		find := lookup
		if isCutOff(client.(*net.UDPAddr).AddrPort().Addr().Unmap()) {
			find = func(string) []netip.Addr { return nil }
		}
		if reply := answer(buffer[:size], find); reply != nil {
			if _, err := socket.WriteTo(reply, client); err != nil {
				log.Printf("answering a DNS query: %v", err)
			}
		}
	}
}

// answer returns nil for what is not a query. Records have no lifetime, so none is cached.
func answer(packet []byte, lookup func(string) []netip.Addr) []byte {
	var parser dnsmessage.Parser
	header, err := parser.Start(packet)
	if err != nil || header.Response {
		return nil
	}
	question, err := parser.Question()
	if err != nil {
		return nil
	}
	reply := dnsmessage.Message{
		Header: dnsmessage.Header{ID: header.ID, Response: true, Authoritative: true,
			RecursionDesired: header.RecursionDesired, RecursionAvailable: true},
		Questions: []dnsmessage.Question{question},
	}
	addresses := lookup(question.Name.String())
	if len(addresses) == 0 {
		reply.RCode = dnsmessage.RCodeNameError
	}
	if question.Type == dnsmessage.TypeA {
		for _, address := range addresses[:min(len(addresses), maxAnswers)] {
			reply.Answers = append(reply.Answers, dnsmessage.Resource{
				Header: dnsmessage.ResourceHeader{Name: question.Name, Class: dnsmessage.ClassINET},
				Body:   &dnsmessage.AResource{A: address.As4()},
			})
		}
	}
	packed, err := reply.Pack()
	if err != nil {
		return nil
	}
	return packed
}
