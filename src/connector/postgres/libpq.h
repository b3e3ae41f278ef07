#pragma once

#include <libpq-fe.h>

namespace tarn::connector::postgres {

#define TARN_LIBPQ_FUNCTIONS(APPLY) \
  APPLY(PQclear)                    \
  APPLY(PQconnectdbParams)          \
  APPLY(PQconsumeInput)             \
  APPLY(PQerrorMessage)             \
  APPLY(PQfinish)                   \
  APPLY(PQflush)                    \
  APPLY(PQfreemem)                  \
  APPLY(PQgetCopyData)              \
  APPLY(PQgetResult)                \
  APPLY(PQgetisnull)                \
  APPLY(PQgetlength)                \
  APPLY(PQgetvalue)                 \
  APPLY(PQisBusy)                   \
  APPLY(PQnfields)                  \
  APPLY(PQntuples)                  \
  APPLY(PQparameterStatus)          \
  APPLY(PQputCopyData)              \
  APPLY(PQputCopyEnd)               \
  APPLY(PQresultErrorField)         \
  APPLY(PQresultStatus)             \
  APPLY(PQsendQuery)                \
  APPLY(PQsendQueryParams)          \
  APPLY(PQserverVersion)            \
  APPLY(PQsetNoticeReceiver)        \
  APPLY(PQsetSingleRowMode)         \
  APPLY(PQsocket)                   \
  APPLY(PQstatus)

// The functions of libpq that Tarn calls. libpq brings Kerberos and LDAP with it, which would slow
// the start of every statement. So only a small library of Tarn's links it, and is loaded at the
// first connection.
struct Libpq {
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a member's name
#define TARN_LIBPQ_MEMBER(name) decltype(&::name) name = nullptr;
  TARN_LIBPQ_FUNCTIONS(TARN_LIBPQ_MEMBER)
#undef TARN_LIBPQ_MEMBER
};

}  // namespace tarn::connector::postgres

// The entry point of libtarn_libpq.so.
extern "C" const tarn::connector::postgres::Libpq* TarnLibpq();
