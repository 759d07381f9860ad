Name:           owl
Version:        1.4.0
Release:        0
Summary:        Watches a cluster by night
License:        Apache-2.0
URL:            https://github.com/acme/owl
Source0:        owl-%{version}.tar
Source1:        vendor.tar.gz
BuildRequires:  golang(API) >= 1.24

%description
Owl watches a cluster by night. It has needed no privileges since 1.4.0.

%prep
%autosetup -a1

%build
go build -mod=vendor -buildmode=pie -o owl

%install
install -D -m 0755 owl %{buildroot}%{_bindir}/owl

%files
%{_bindir}/owl

%changelog
